# The base's height in metres is a command too, on the topic inputs/height.
# The range suits a robot of the Go2's size.
extends: walk
commands: {height: [0.2, 0.32]}
