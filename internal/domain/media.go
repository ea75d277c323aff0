package domain

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// Limits on what one message may carry. The bytes are those of all its files together.
const (
	MaxAttachments     = 8
	MaxAttachmentBytes = 5 << 20
	maxMediaNameBytes  = 120
)

// The types of file that a model can be shown.
const (
	MediaPNG  = "image/png"
	MediaJPEG = "image/jpeg"
	MediaGIF  = "image/gif"
	MediaWebP = "image/webp"
	MediaPDF  = "application/pdf"
)

// StepAttached holds the bytes of a message's files, as Attached. They are kept apart from
// the message so that only a model call loads them: on a listed tape its data is {}.
const StepAttached StepType = "run.attached"

// Attached has the content of each media part of the run's message, in order.
type Attached struct {
	Files [][]byte `json:"files"`
}

// Attachment is a file as a client sends it.
type Attachment struct {
	Name string `json:"name,omitempty"`
	Data []byte `json:"data" doc:"A PNG, JPEG, GIF, WebP or PDF file, in base64"`
}

// Media is an image or a PDF in a user's message or a tool's result.
type Media struct {
	Name string `json:"name"`
	// Type is read from the bytes, whatever the sender called them.
	Type string `json:"type"`
	// Key names the step that holds a tool's file. It is empty for a user's.
	Key string `json:"key,omitempty"`
	// Data is set only on the way in and on the way to a model.
	Data []byte `json:"-"`
}

// DecodeAttachment reads base64, bare or in a data: URL. It never fetches an address.
func DecodeAttachment(name, encoded string) (Attachment, error) {
	if head, rest, found := strings.Cut(encoded, ";base64,"); found && strings.HasPrefix(strings.ToLower(head), "data:") {
		encoded = rest
	}
	data, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "=\r\n"))
	if err != nil || len(data) == 0 {
		return Attachment{}, Errorf(Invalid, "An attachment must hold the file itself, in base64 or as a base64 data: URL. Addresses and file ids are not fetched.")
	}
	return Attachment{Name: name, Data: data}, nil
}

// MediaOf checks a message's attachments against the limits, and finds their types.
func MediaOf(attachments []Attachment) ([]Media, error) {
	if len(attachments) > MaxAttachments {
		return nil, Errorf(TooLarge, "The message has %d attachments and the limit is %d. Send them in several messages.", len(attachments), MaxAttachments)
	}
	all, size := make([]Media, len(attachments)), 0
	for i, file := range attachments {
		name := strings.TrimSpace(CleanText(file.Name[:min(len(file.Name), maxMediaNameBytes)]))
		if name == "" {
			name = fmt.Sprint("attachment-", i+1)
		}
		if size += len(file.Data); size > MaxAttachmentBytes {
			return nil, Errorf(TooLarge, "With %q the attachments pass the limit of %d MiB for one message. Send fewer or smaller files.", name, MaxAttachmentBytes>>20)
		}
		all[i] = Media{Name: name, Type: http.DetectContentType(file.Data), Data: file.Data}
		if !slices.Contains([]string{MediaPNG, MediaJPEG, MediaGIF, MediaWebP, MediaPDF}, all[i].Type) {
			return nil, Errorf(Invalid, "The attachment %q is not a PNG, JPEG, GIF, WebP or PDF file. Put it in the workspace and name it in the message.", name)
		}
	}
	return all, nil
}

// UserMessage returns a message whose text ends with a line for each file,
// which is all of them that a reader of Text sees.
func UserMessage(text string, files []Media) Message {
	message := TextMessage(RoleUser, text)
	for _, file := range files {
		if message.Parts[0].Text != "" {
			message.Parts[0].Text += "\n"
		}
		message.Parts[0].Text += fmt.Sprintf("[Attached: %q, %s, %d bytes]", file.Name, file.Type, len(file.Data))
		message.Parts = append(message.Parts, Part{Kind: PartMedia, Media: &file})
	}
	return message
}

// MediaParts returns the parts that hold a file, in order.
func (m Message) MediaParts() []Part {
	return slices.DeleteFunc(slices.Clone(m.Parts), func(part Part) bool { return part.Media == nil })
}
