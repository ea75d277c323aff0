package whatsapp

import (
	"bytes"
	"cmp"
	"context"
	"mime/multipart"
	"net/http"
	"net/textproto"
	"path"
	"strings"
	"time"

	"holdfast/internal/channels"
	"holdfast/internal/channels/webapi"
	"holdfast/internal/config"
	"holdfast/internal/domain"
)

const (
	maxImageBytes = 5_000_000
	typingLasts   = 20 * time.Second
	office        = "application/vnd.openxmlformats-officedocument."
)

// officeTypes are documents whose bytes look like any zip file's.
var officeTypes = map[string]string{
	".docx": office + "wordprocessingml.document", ".xlsx": office + "spreadsheetml.sheet", ".pptx": office + "presentationml.presentation",
}

func (n *number) messages(ctx context.Context, body webapi.Object, result any) error {
	body["messaging_product"] = "whatsapp"
	return n.call(ctx, webapi.Request{Method: http.MethodPost, URL: n.id + "/messages"}.JSON(body), result)
}

func (n *number) post(ctx context.Context, person, kind string, content webapi.Object) (string, error) {
	var sent struct{ Messages []struct{ ID string } }
	// Without the plus, the business's own country code may be put in front.
	if err := n.messages(ctx, webapi.Object{"to": "+" + person, "type": kind, kind: content}, &sent); err != nil || len(sent.Messages) == 0 {
		return "", err
	}
	return sent.Messages[0].ID, nil
}

func (n *number) Send(ctx context.Context, out channels.Outgoing) (string, error) {
	if out.Chat.IsGroup() {
		return "", channels.Refused("Holdfast does not write to WhatsApp groups. Give the target a dm.")
	}
	person := config.WhatsAppID(out.Chat.User)
	if err := n.requireWindow(ctx, person); err != nil {
		return "", err
	}
	n.mu.Lock()
	n.typingFor = ""
	n.mu.Unlock()
	if out.File != nil {
		return n.sendFile(ctx, person, *out.File)
	}
	if len(out.Choices) == 0 {
		return n.post(ctx, person, "text", webapi.Object{"body": out.Text, "preview_url": false})
	}
	var buttons []webapi.Object
	for _, choice := range out.Choices {
		buttons = append(buttons, webapi.Object{"type": "reply", "reply": webapi.Object{"id": choice.Value, "title": choice.Label}})
	}
	return n.post(ctx, person, "interactive", webapi.Object{"type": "button", "body": webapi.Object{"text": out.Text}, "action": webapi.Object{"buttons": buttons}})
}

func (n *number) sendFile(ctx context.Context, person string, file channels.Upload) (string, error) {
	mediaType, _, _ := strings.Cut(file.Type, ";")
	if mediaType = cmp.Or(officeTypes[strings.ToLower(path.Ext(file.Name))], mediaType); strings.HasPrefix(mediaType, "text/") {
		mediaType = "text/plain"
	}
	// WhatsApp goes by the part's own type, which channels.Form does not set. Writing to memory cannot fail.
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	_ = form.WriteField("messaging_product", "whatsapp")
	_ = form.WriteField("type", mediaType)
	part, _ := form.CreatePart(textproto.MIMEHeader{"Content-Disposition": {multipart.FileContentDisposition("file", file.Name)}, "Content-Type": {mediaType}})
	_, _ = part.Write(file.Data)
	_ = form.Close()
	var stored struct{ ID string }
	if err := n.call(ctx, webapi.Request{Method: http.MethodPost, URL: n.id + "/media", Type: form.FormDataContentType(), Body: body.Bytes()}, &stored); err != nil {
		return "", err
	}
	if (mediaType == domain.MediaPNG || mediaType == domain.MediaJPEG) && len(file.Data) <= maxImageBytes {
		return n.post(ctx, person, "image", webapi.Object{"id": stored.ID})
	}
	return n.post(ctx, person, "document", webapi.Object{"id": stored.ID, "filename": file.Name})
}

// Typing marks the person's last message as read, which is how WhatsApp shows it.
func (n *number) Typing(ctx context.Context, chat channels.Chat) error {
	last, err := n.load(ctx, n.heardKey(chat.User))
	if err != nil || last.What == "" {
		return err
	}
	n.mu.Lock()
	showing := n.typingFor == last.What && time.Since(n.typingAt) < typingLasts
	if !showing {
		n.typingFor, n.typingAt = last.What, time.Now()
	}
	n.mu.Unlock()
	if showing {
		return nil
	}
	return n.messages(ctx, webapi.Object{"status": "read", "message_id": last.What, "typing_indicator": webapi.Object{"type": "text"}}, nil)
}
