"""External methods: an adapter file, a plug-in or a command.

Each runs in a process of its own. It can then have modules named like ours, and a crash or a hang
fails only one image.
"""
