package email

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"holdfast/internal/channels"
	"holdfast/internal/config"
	"holdfast/internal/domain"
	"holdfast/internal/mail"
)

const (
	// waitForDNS is how long after its arrival a known sender's mail may hold up the rest.
	waitForDNS = 10 * time.Minute
	// maxAnHour ends a loop with an auto-responder that does not say what it is.
	maxAnHour = 60
)

// arrival is a mail that is being judged.
type arrival struct {
	mail.Message
	stored mail.Stored
	// from is what the mail claims.
	from channels.Sender
}

func (a *adapter) take(ctx context.Context, inbox channels.Inbox, stored mail.Stored) error {
	in := arrival{Message: mail.Parse(stored.Raw), stored: stored}
	if from := in.From(); from != nil {
		in.from = channels.Sender{ID: from.Address, Name: from.Name}
	}
	ignore := func(reason string) error {
		a.Logger.Info("ignored a mail", "from", in.from.ID, "uid", stored.UID, "reason", reason)
		return nil
	}
	if in.IsReaction() || strings.EqualFold(in.from.ID, a.account.Address) {
		return ignore("it is a bounce, an automatic reply or from this mailbox")
	}
	for _, trigger := range a.section.Triggers {
		if !a.fits(trigger, in) {
			continue
		}
		doubt := in.doubt(ctx, mail.Verifier{Receiver: a.section.AuthservID})
		if len(trigger.From) == 0 || doubt == nil {
			return inbox.Receive(ctx, in.triggering(trigger, doubt == nil))
		}
		if in.mayClear(doubt) {
			return fmt.Errorf("check a mail from %s: %w", in.from.ID, doubt)
		}
	}
	if in.IsAutomatic() {
		return ignore("it is from a list or a program")
	}
	switch doubt := in.doubt(ctx, mail.Verifier{Receiver: a.section.AuthservID, Mailbox: a.account.Address}); {
	case in.mayClear(doubt) && a.lists(in.from.ID):
		return fmt.Errorf("check a mail from %s: %w", in.from.ID, doubt)
	case doubt != nil:
		return ignore(doubt.Error())
	case a.floods(in.from.ID):
		a.Logger.Warn("ignored a mail, since its sender is past the hour's limit", "from", in.from.ID, "uid", stored.UID, "limit", maxAnHour)
		return channels.Warn(ctx, inbox, in.from.ID, fmt.Sprintf(
			"More than %d mails came from %s within an hour, which looks like a loop. Those beyond that stay in the mailbox and get no answer.", maxAnHour, in.from.ID))
	}
	if err := inbox.Receive(ctx, in.asChat()); err != nil {
		return err
	}
	a.taken[in.from.ID] = append(a.taken[in.from.ID], stored.Arrived)
	return nil
}

func (in arrival) doubt(ctx context.Context, verifier mail.Verifier) error {
	return verifier.Verify(ctx, in.stored, in.Message)
}

func (in arrival) mayClear(doubt error) bool {
	return errors.Is(doubt, mail.ErrUndecided) && time.Since(in.stored.Arrived).Abs() < waitForDNS
}

func (a *adapter) lists(sender string) bool {
	listed := slices.AppendSeq(slices.Clone(a.section.AllowedUsers), maps.Keys(a.section.Accounts))
	return slices.ContainsFunc(listed, func(address string) bool { return strings.EqualFold(address, sender) })
}

func (a *adapter) floods(sender string) bool {
	for address, times := range a.taken {
		if a.taken[address] = slices.DeleteFunc(times, func(at time.Time) bool { return time.Since(at) > time.Hour }); len(a.taken[address]) == 0 {
			delete(a.taken, address)
		}
	}
	return len(a.taken[sender]) >= maxAnHour
}

// fits leaves listed senders their conversations, unless the trigger asks for their mail by sender or subject.
func (a *adapter) fits(trigger config.EmailTrigger, in arrival) bool {
	if len(trigger.From) == 0 && trigger.Subject == "" {
		return !a.lists(in.from.ID)
	}
	named := slices.Contains(trigger.From, in.from.ID) || slices.Contains(trigger.From, "@"+mail.DomainOf(in.from.ID))
	return (named || len(trigger.From) == 0) && strings.Contains(strings.ToLower(in.Field("Subject")), strings.ToLower(trigger.Subject))
}

// incoming has a key that survives renumbering, and that a forgery cannot take from the real mail.
func (in arrival) incoming(proven bool) channels.Incoming {
	key := sha256.Sum256(fmt.Appendf(nil, "%t %q %q %q %q", proven, in.from.ID, in.ID(), in.Heading(), in.Text))
	incoming := channels.Incoming{Key: fmt.Sprintf("%.16x", key), Sender: in.from}
	incoming.Sender.Unverified = !proven
	for _, attachment := range in.Attachments {
		if !in.stored.Cut && !strings.HasSuffix(attachment.Type, "-signature") {
			incoming.Files = append(incoming.Files, channels.File{Name: attachment.Name, Size: int64(len(attachment.Data)), Open: func(context.Context) (io.ReadCloser, error) {
				return io.NopCloser(bytes.NewReader(attachment.Data)), nil
			}})
		}
	}
	return incoming
}

func (in arrival) triggering(trigger config.EmailTrigger, proven bool) channels.Incoming {
	definition, _ := json.Marshal(trigger) // It holds only plain values.
	options := domain.RunOptions{
		Model: trigger.Model, Tools: append([]string{}, trigger.Tools...), SourceVersion: fmt.Sprintf("%.8x", sha256.Sum256(definition)),
		Deliver: trigger.Deliver.Resolve(), ApprovalTarget: trigger.ApprovalTarget.Resolve(),
	}
	if slices.Contains(trigger.Tools, "*") {
		options.Tools = nil
	}
	incoming := in.incoming(proven)
	incoming.Text, incoming.Trigger = in.Heading()+"\n"+in.Text, &channels.Trigger{Name: trigger.Name, Instructions: trigger.Instructions, Options: options}
	if !proven {
		incoming.Trigger.Instructions += "\n\n[Nothing proves who sent this mail.]"
	}
	if in.stored.Cut {
		incoming.Trigger.Instructions += "\n\n" + tooLarge
	}
	return incoming
}

const tooLarge = "[The mail was too large, so its attachments are left out.]"

var (
	replyPrefix = regexp.MustCompile(`(?i)^((re|aw|sv)\s*:\s*)+`)
	// history is where a mail program starts to repeat or forward other mail.
	history   = regexp.MustCompile(`(?mi)^(-{2,} ?(original|forwarded) message ?-{2,}|begin forwarded message:|_{20,}|from: .*\n(sent|date): .*)$`)
	introLine = regexp.MustCompile(`(?m)^On .*(\n.*)? ?wrote:\s*\z`)
)

func (in arrival) asChat() channels.Incoming {
	incoming, thread := in.incoming(true), in.Thread()
	subject := domain.FirstRunes(replyPrefix.ReplaceAllString(in.Field("Subject"), ""), 150)
	// The id holds all that a reply needs, so nothing is looked up or kept for it.
	incoming.ID, incoming.Chat = in.ID()+" "+subject, channels.Chat{User: in.from.ID, Thread: cmp.Or(thread...)}
	incoming.Text, incoming.Quoted = ownWords(in.Text)
	switch {
	case strings.HasPrefix(incoming.Text, "/"):
		// What follows is a greeting or a signature, and no part of the command.
		incoming.Text, _, _ = strings.Cut(incoming.Text, "\n")
		return incoming
	case len(thread) <= 1 && subject != "":
		incoming.Text = "Subject: " + subject + "\n\n" + incoming.Text
	}
	if in.stored.Cut {
		incoming.Text += "\n\n" + tooLarge
	}
	return incoming
}

// ownWords parts what the sender wrote from what they quote or forward.
func ownWords(text string) (own, quoted string) {
	var rest string
	if at := history.FindStringIndex(text); at != nil {
		text, rest = text[:at[0]], text[at[0]:]
	}
	var mine, theirs strings.Builder
	for line := range strings.Lines(text) {
		if words, isQuote := strings.CutPrefix(line, ">"); isQuote {
			theirs.WriteString(strings.TrimPrefix(words, " "))
		} else {
			mine.WriteString(line)
		}
	}
	return strings.TrimSpace(introLine.ReplaceAllString(mine.String(), "")), strings.TrimSpace(theirs.String() + rest)
}
