apiVersion: rise.dev/v1alpha1
kind: ResourceDefinition
metadata:
  name: directories.example.dev
spec:
  group: example.dev
  kind: Directory
  plural: directories
  parent: {apiVersion: rise.dev/v1alpha1, kind: Organization}
  allowedStatusControllerIds: [disk.example.dev]
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        type: object
        additionalProperties: false
        properties:
          files:
            type: object
            propertyNames: {pattern: "^[A-Za-z0-9_][A-Za-z0-9_.-]{0,99}$"}
            additionalProperties: {type: string}
