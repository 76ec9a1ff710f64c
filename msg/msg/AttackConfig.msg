TreeItem[] content # what its file has under the key attack
