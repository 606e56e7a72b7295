// Package devdir is the layout of the folder that `arbor dev` keeps its state in.
package devdir

import (
	"os"
	"path/filepath"
	"strings"
)

// The small files in the folder, beside PostgreSQL's data.
const (
	// Token holds the operator token.
	Token = "token"
	// URL and DatabaseURL say where the API and PostgreSQL listen, for as long as they do.
	URL         = "url"
	DatabaseURL = "database-url"
	// DemoLoaded exists once the demo has been loaded.
	DemoLoaded = "demo-loaded"
)

// Dir is the folder's path.
type Dir string

// Default returns arbor in the user's XDG data folder.
func Default() Dir {
	if data := os.Getenv("XDG_DATA_HOME"); data != "" {
		return Dir(filepath.Join(data, "arbor"))
	}
	home, _ := os.UserHomeDir()
	return Dir(filepath.Join(home, ".local", "share", "arbor"))
}

// Read returns the line in a file.
func (d Dir) Read(name string) (string, error) {
	text, err := os.ReadFile(filepath.Join(string(d), name))
	return strings.TrimSpace(string(text)), err
}

// Write puts one line in a file that only this user can read.
func (d Dir) Write(name, line string) error {
	return os.WriteFile(filepath.Join(string(d), name), []byte(line+"\n"), 0o600)
}

// Remove deletes files, if it can.
func (d Dir) Remove(names ...string) {
	for _, name := range names {
		_ = os.Remove(filepath.Join(string(d), name))
	}
}
