"""Commands that are no Python run one after another, while a progress thread ticks.

{"bound": ["waiting"], "names": "convert", "gain": true}
"""
import os
import subprocess
import threading
import time


def show_progress():
    while True:
        time.sleep(0.1)


def convert(seconds):
    subprocess.run(["sleep", seconds], check=True, capture_output=True)


threading.Thread(target=show_progress, daemon=True).start()
for _ in range(12):
    convert("0" if os.environ.get("CURED") else "0.2")
