"""On the path of every process that a test starts: any unpickling ends that process."""

import os
import pickle


def refuse(*arguments, **options):
    os.write(2, b"UNPICKLING WAS ATTEMPTED\n")
    os._exit(99)


pickle.load = pickle.loads = pickle._load = pickle._loads = refuse
