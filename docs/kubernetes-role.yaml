# All that codex-devpod needs in a namespace. Apply it there, and bind it to each user.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: codex-devpod
rules:
  - apiGroups: ['']
    resources: [pods]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: ['']
    resources: [pods/exec]
    verbs: [get, create]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [get, list, create]
