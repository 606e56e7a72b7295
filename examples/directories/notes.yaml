apiVersion: example.dev/v1
kind: Directory
metadata:
  name: notes
  parent: organizations/globex
spec:
  files:
    hello.txt: |
      Hello from Arbor.
