# What this machine offers to its Holdfast gateway. The gateway cannot change this file,
# and nothing else can be run or read. An edit counts within seconds.

# commands:
#   - name: disk
#     description: Shows the free space.
#     run: [df, -h]
#   - name: shell               # any command at all, as your user
#     run: [sh, -c]
#     arguments: true           # a call may add to `run`
#     timeout: 10m

# folders:
#   - name: documents
#     path: ~/Documents
#     write: false
#     sensitive: true           # what is read here may not leave without your approval
