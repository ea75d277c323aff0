package mail

import "github.com/emersion/go-sasl"

// Mechanism is how the server would be signed in to if it offered only one way.
func (s Server) Mechanism(name, secret string) sasl.Client {
	return s.mechanism(secret, func(asked string) bool { return asked == name })
}
