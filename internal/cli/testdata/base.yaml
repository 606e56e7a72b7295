apiVersion: rise.dev/v1alpha1
kind: Organization
metadata: {name: acme}
spec: {displayName: Acme}
---
apiVersion: rise.dev/v1alpha1
kind: ResourceDefinition
metadata: {name: gadgets.example.dev}
spec:
  group: example.dev
  kind: Gadget
  plural: gadgets
  parent: {apiVersion: example.dev/v1, kind: Widget}
  versions: [{name: v1, served: true, storage: true}]
  allowedStatusControllerIds: [controller.example.com]
---
apiVersion: rise.dev/v1alpha1
kind: ResourceDefinition
metadata: {name: widgets.example.dev}
spec:
  group: example.dev
  kind: Widget
  plural: widgets
  parent: {apiVersion: rise.dev/v1alpha1, kind: Organization}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        type: object
        properties:
          color: {type: string}
          size: {enum: [S, M, L]}
  allowedStatusControllerIds: [controller.example.com]
