package imessage

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"holdfast/internal/channels"
	"holdfast/internal/config"
	"holdfast/internal/domain"
)

const (
	sendWithin = time.Minute
	// stagedFor is how long Messages has to upload a file.
	stagedFor = 24 * time.Hour
)

// script never changes: whatever is said reaches it as an argument.
const script = `on run argv
	set theContent to item 4 of argv
	if item 3 of argv is "file" then set theContent to (POSIX file theContent) as alias
	set theAddress to item 2 of argv
	set toChat to (item 1 of argv is "chat")
	tell application "Messages"
		if toChat then
			send theContent to chat id theAddress
		else
			send theContent to participant theAddress of (first account whose service type is iMessage)
		end if
	end tell
end run
`

// Send returns the message's key, since Messages gives no id.
func (m *messages) Send(ctx context.Context, out channels.Outgoing) (id string, err error) {
	to, address := "chat", out.Chat.ID
	if !out.Chat.IsGroup() {
		// A person's chat may also hold SMS, which a reply must not become.
		to, address = "person", config.IMessageID(out.Chat.User)
	}
	kind, content := "text", strings.ReplaceAll(out.Plain, "\x00", "")
	if out.File != nil {
		kind = "file"
		if content, err = m.stage(out.Key, *out.File); err != nil {
			return "", fmt.Errorf("put a file where Messages can read it: %w", err)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, sendWithin)
	defer cancel()
	// Options end at the "-", so a text that starts with a dash is not one.
	command := exec.CommandContext(ctx, m.osascript, "-", to, address, kind, content)
	command.Stdin, command.WaitDelay = strings.NewReader(script), time.Second
	command.Env = []string{"LANG=en_US.UTF-8", "HOME=" + os.Getenv("HOME"), "PATH=/usr/bin:/bin"}
	output, err := command.CombinedOutput()
	switch said := strings.TrimSpace(string(output)); {
	case err == nil:
		return out.Key, nil
	case strings.HasSuffix(said, "(-1743)"):
		return "", &channels.Error{Reason: "macOS does not let Holdfast control Messages. Allow it under Privacy & Security, Automation, in System Settings."}
	case strings.HasSuffix(said, "(-1728)"):
		return "", channels.Refused("Messages does not know that chat. Give a phone number with its country code, a mail address or a group's id.")
	default:
		return "", fmt.Errorf("osascript: %w: %s", err, domain.Clip(said, 200))
	}
}

// stage writes a file inside the app's sandbox, and clears away earlier ones.
func (m *messages) stage(key string, file channels.Upload) (string, error) {
	staging := filepath.Join(m.attachments(), "holdfast")
	earlier, _ := os.ReadDir(staging) // It does not exist the first time.
	for _, entry := range earlier {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > stagedFor {
			_ = os.RemoveAll(filepath.Join(staging, entry.Name())) // The next send tries again.
		}
	}
	path := filepath.Join(staging, key, filepath.Base(file.Name))
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}
	return path, os.WriteFile(path, file.Data, 0o600)
}
