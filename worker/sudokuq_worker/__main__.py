from sudokuq_worker.cli import main

main(prog_name="sudokuq-worker")
