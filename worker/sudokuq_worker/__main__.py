from sudokuq_worker.cli import main

main()
