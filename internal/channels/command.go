package channels

import "regexp"

var commandStart = regexp.MustCompile(`^\s*/\w+(\s|$)`)

// LooksLikeCommand reports whether a text starts with a slash and a word, which in a group addresses the agent.
func LooksLikeCommand(text string) bool { return commandStart.MatchString(text) }
