package openai

import (
	"encoding/base64"

	"holdfast/internal/domain"
	"holdfast/internal/llm/wire"
)

// contentOf is a plain string unless the message has files, since some servers take nothing else.
func (d dialect) contentOf(entry domain.Message) any {
	if len(entry.MediaParts()) == 0 {
		return wire.Join(entry, domain.PartText)
	}
	parts := make([]map[string]any, len(entry.Parts))
	for i, part := range entry.Parts {
		switch file := part.Media; {
		case file == nil:
			parts[i] = map[string]any{"type": "text", "text": part.Text}
		case file.Type == domain.MediaPDF && d.Under("mistral.ai"):
			parts[i] = map[string]any{"type": "document_url", "document_url": dataURL(file), "document_name": file.Name}
		case file.Type == domain.MediaPDF:
			parts[i] = map[string]any{"type": "file", "file": map[string]string{"filename": file.Name, "file_data": dataURL(file)}}
		default:
			parts[i] = map[string]any{"type": "image_url", "image_url": map[string]string{"url": dataURL(file)}}
		}
	}
	return parts
}

func dataURL(file *domain.Media) string {
	return "data:" + file.Type + ";base64," + base64.StdEncoding.EncodeToString(file.Data)
}
