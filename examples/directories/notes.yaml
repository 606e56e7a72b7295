apiVersion: example.dev/v1
kind: Directory
metadata:
  name: notes
  parent: organizations/acme
spec:
  files:
    hello.txt: |
      Hello from Arbor.
