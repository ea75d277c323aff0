package matrix

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"maunium.net/go/mautrix/crypto/attachment"

	"holdfast/internal/channels"
)

var mediaAddress = regexp.MustCompile(`^mxc://([A-Za-z0-9\[][A-Za-z0-9.:\[\]-]*)/([A-Za-z0-9_-]+)$`)

type encryptedFile struct {
	attachment.EncryptedFile
	URL string `json:"url"`
}

// upload returns the content of a file's message. For an encrypted room the homeserver learns neither its name nor its type.
func (s *session) upload(ctx context.Context, r *room, file channels.Upload) (object, error) {
	content := object{"msgtype": "m.file", "body": defuse(file.Name), "m.mentions": object{}, "info": object{"mimetype": file.Type, "size": len(file.Data)}}
	if kind, _, _ := strings.Cut(file.Type, "/"); slices.Contains([]string{"image", "audio", "video"}, kind) {
		content["msgtype"] = "m." + kind
	}
	var keys *attachment.EncryptedFile
	if r.encryption != nil {
		keys = attachment.NewEncryptedFile()
		file = channels.Upload{Name: "encrypted", Type: "application/octet-stream", Data: bytes.Clone(file.Data)}
		keys.EncryptInPlace(file.Data)
	}
	answer, _, err := s.request(ctx, http.MethodPost, "/_matrix/media/v3/upload?filename="+url.QueryEscape(file.Name), file.Type, file.Data, maxResponseBytes)
	if err != nil {
		return nil, err
	}
	var stored struct {
		URL string `json:"content_uri"`
	}
	if json.Unmarshal(answer, &stored) != nil || stored.URL == "" {
		return nil, errNoHomeserver
	}
	if keys != nil {
		content["file"] = encryptedFile{*keys, stored.URL}
	} else {
		content["url"] = stored.URL
	}
	return content, nil
}

// fileOf also returns the caption.
func (s *session) fileOf(content message) (file channels.File, caption string) {
	file = channels.File{Name: cmp.Or(content.FileName, content.Body), Size: content.Info.Size, Voice: content.Voice != nil}
	if file.Voice && path.Ext(file.Name) == "" {
		file.Name += ".ogg"
	}
	file.Open = func(ctx context.Context) (io.ReadCloser, error) {
		data, err := s.download(ctx, content)
		return io.NopCloser(bytes.NewReader(data)), err
	}
	if content.FileName != "" && content.FileName != content.Body {
		caption = content.Body
	}
	return file, caption
}

// download asks only the account's own homeserver, whatever address the message gives.
func (s *session) download(ctx context.Context, content message) ([]byte, error) {
	if content.File != nil {
		content.URL = content.File.URL
	}
	parts := mediaAddress.FindStringSubmatch(content.URL)
	if parts == nil {
		return nil, channels.Refused("The file has no Matrix address.")
	}
	data, _, err := s.request(ctx, http.MethodGet, route("/_matrix/client/v1/media/download/%s/%s", parts[1:]...), "", nil, maxFileBytes)
	if refusalOf(err).Code == "M_UNRECOGNIZED" {
		// The homeserver is older than Matrix 1.11.
		data, _, err = s.request(ctx, http.MethodGet, route("/_matrix/media/v3/download/%s/%s", parts[1:]...), "", nil, maxFileBytes)
	}
	if err != nil || content.File == nil {
		return data, err
	}
	if keys := content.File.EncryptedFile; keys.DecryptInPlace(data) != nil {
		return nil, channels.Refused("The file does not match its message's key.")
	}
	return data, nil
}
