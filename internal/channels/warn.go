package channels

import "context"

// Warner is an Inbox that also passes on news of messages that were lost. The hub's is one.
type Warner interface {
	// Warn tells the user whose account an id is, at most once an hour. The text is Markdown.
	Warn(ctx context.Context, account, text string) error
	// Lost takes back the delivery of a message that Send gave an id for, and that did not reach the account.
	Lost(ctx context.Context, id, account, reason string) error
}

// Warn does nothing with an inbox that is no Warner.
func Warn(ctx context.Context, inbox Inbox, account, text string) error {
	if warner, ok := inbox.(Warner); ok {
		return warner.Warn(ctx, account, text)
	}
	return nil
}

// Lost does nothing with an inbox that is no Warner.
func Lost(ctx context.Context, inbox Inbox, id, account, reason string) error {
	if warner, ok := inbox.(Warner); ok {
		return warner.Lost(ctx, id, account, reason)
	}
	return nil
}
