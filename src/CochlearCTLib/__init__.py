"""What the HeadLocNet and CochlearMAR modules share.

`worker` runs in a child process and imports neither Slicer nor Qt. The rest runs in Slicer and never imports torch.
"""
