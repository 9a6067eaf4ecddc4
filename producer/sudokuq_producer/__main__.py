from sudokuq_producer.cli import main

main()
