package postgres

import "path/filepath"

// RunningURL returns the address of the server that another process runs on a state folder.
func RunningURL(dir string) (string, error) {
	socket, err := newSocketPath(filepath.Join(dir, "data"))
	return (&Server{socket: socket}).URL(), err
}
