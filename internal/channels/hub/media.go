package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"strings"
	"time"

	"holdfast/internal/channels"
	"holdfast/internal/domain"
	"holdfast/internal/intake"
	"holdfast/internal/redact"
	"holdfast/internal/sleep"
)

// MaxFileBytes bounds the files of one message together, in either direction.
const MaxFileBytes = 20 << 20

const (
	fetchWithin = time.Minute
	fetchTries  = 3
)

var oddInName = regexp.MustCompile(`[^\pL\pN._-]+`)

// enclose adds what comes with a message: quoted words, speech as text, and files.
// It returns the files to save. A model is shown those that it can read.
func (c *channel) enclose(ctx context.Context, who domain.Principal, sub *intake.Submission, message channels.Incoming) (files []domain.Attachment, err error) {
	if message.Quoted != "" {
		quote(sub, "Quoted or forwarded", message.Quoted)
		distrust(sub, "a quoted or forwarded message")
	}
	if len(message.Files) == 0 {
		return nil, nil
	}
	if len(message.Files) > domain.MaxAttachments {
		return nil, domain.Errorf(domain.TooLarge, "Sorry, that is %d files, and I take %d in one message.", len(message.Files), domain.MaxAttachments)
	}
	if _, err := c.Store.FindRunByKey(ctx, who, sub.Source, sub.Key); err == nil {
		appendText(sub, "[A repeat.]") // The intake will find the first, so nothing need be fetched.
		return nil, nil
	}
	left := int64(MaxFileBytes)
	for i, file := range message.Files {
		if file.Voice && c.Config().Channels.Transcription == nil {
			return nil, domain.Errorf(domain.Invalid, "Sorry, I can't listen to voice notes until channels.transcription is set up. Please type it.")
		}
		data, err := c.fetch(ctx, file, left)
		if err != nil {
			return nil, err
		}
		left -= int64(len(data))
		saved := domain.Attachment{Name: digest(sub.Key, fmt.Sprint(i))[:6] + "-" + safeName(file.Name), Data: data}
		if file.Voice {
			words, err := c.transcribe(ctx, saved)
			if err != nil {
				return nil, err
			}
			appendText(sub, "[Voice note] "+words)
			continue
		}
		files = append(files, saved)
		appendText(sub, fmt.Sprintf("[A file of %d bytes came with this message: /tmp/shared/%s]", len(data), saved.Name))
		distrust(sub, "an attached file")
		shown := append(sub.Attachments[:len(sub.Attachments):len(sub.Attachments)], saved)
		if _, err := domain.MediaOf(shown); err == nil {
			sub.Attachments = shown
		}
	}
	return files, nil
}

// safeName keeps the end of a name, where its extension is.
func safeName(name string) string {
	const longest = 50
	runes := []rune(strings.Trim(oddInName.ReplaceAllString(name, "_"), "._"))
	return cmp.Or(string(runes[max(0, len(runes)-longest):]), "file")
}

func (c *channel) fetch(ctx context.Context, file channels.File, limit int64) (data []byte, err error) {
	tooLarge := domain.Errorf(domain.TooLarge, "Sorry, %s is too large. I take up to %d MiB in one message.", inCode(safeName(file.Name)), MaxFileBytes>>20)
	if file.Size > limit {
		return nil, tooLarge
	}
	bounded, cancel := context.WithTimeout(ctx, fetchWithin)
	defer cancel()
	for try := 1; ; try++ {
		var body io.ReadCloser
		if body, err = file.Open(bounded); err == nil {
			data, err = io.ReadAll(io.LimitReader(body, limit+1))
			_ = body.Close()
		}
		switch {
		case int64(len(data)) > limit:
			return nil, tooLarge
		case err == nil:
			return data, nil
		case channels.IsPermanent(err) || try == fetchTries || sleep.For(bounded, firstBackoff) != nil:
			c.Logger.Warn("could not fetch a file", "channel", c.kind.Name, "error", redact.WithoutURL(err))
			return nil, domain.Errorf(domain.Invalid, "Sorry, I couldn't fetch %s from %s. Please send it again.", inCode(safeName(file.Name)), c.kind.Title)
		}
	}
}

// saveFiles puts files where only the run's conversation reaches them, since that carries their label.
// Commands can write there too, so nothing that is in the way is followed or opened.
func (c *channel) saveFiles(run domain.Run, files []domain.Attachment) error {
	if len(files) == 0 {
		return nil
	}
	folder := c.Home.Scratch(run.ConversationID)
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	for _, file := range files {
		if err := root.Remove(file.Name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		out, err := root.OpenFile(file.Name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		_, err = out.Write(file.Data)
		if err := errors.Join(err, out.Sync(), out.Close()); err != nil {
			return err
		}
	}
	return nil
}
