package resource

// Actor is who a read or write is done for.
type Actor struct {
	// Subject appears in history and audit logs. A controller's subject is its id.
	Subject string `json:"subject"`
	Role    Role   `json:"role"`
}

// Role decides what an Actor may do.
type Role string

const (
	// RoleOperator may do everything but touch system finalizers.
	RoleOperator Role = "OPERATOR"
	// RoleController may read the kinds that list it, and write its own status slot and finalizers on them.
	RoleController Role = "CONTROLLER"
)

// Operator returns an Actor with RoleOperator.
func Operator(subject string) Actor { return Actor{Subject: subject, Role: RoleOperator} }

// Controller returns an Actor with RoleController.
func Controller(id string) Actor { return Actor{Subject: id, Role: RoleController} }

// Slot returns the key under status.controllers that a writes.
func (a Actor) Slot() string {
	if a.Role == RoleOperator {
		return "operator:" + a.Subject
	}
	return a.Subject
}

// Validate returns an Unauthenticated error unless a is someone who can act.
func (a Actor) Validate() error {
	var v Violations
	v.Text("subject", a.Subject)
	switch {
	case a.Subject == "":
		v.Add("subject", "is empty")
	case a.Role == RoleController:
		v.Name("subject", a.Subject)
	case a.Role != RoleOperator:
		v.Add("role", "%q is unknown", a.Role)
	}
	if err := v.Err(); err != nil {
		return Errorf(Unauthenticated, "not an identity: %v", err)
	}
	return nil
}
