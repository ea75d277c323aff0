package mcpclient

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"holdfast/internal/domain"
)

// TextOf returns a result's text, with a note in the place of each part that is not text.
func TextOf(result *mcp.CallToolResult) string {
	var parts []string
	hasText := false
	for _, content := range result.Content {
		switch content := content.(type) {
		case *mcp.TextContent:
			parts, hasText = append(parts, content.Text), true
		case *mcp.ImageContent:
			parts = append(parts, fmt.Sprintf("[An image: %s, %d bytes]", content.MIMEType, len(content.Data)))
		case *mcp.AudioContent:
			parts = append(parts, fmt.Sprintf("[Audio, which is left out: %s, %d bytes]", content.MIMEType, len(content.Data)))
		case *mcp.ResourceLink:
			parts = append(parts, fmt.Sprintf("[A link to %s: %s]", content.Name, content.URI))
		case *mcp.EmbeddedResource:
			if resource := content.Resource; resource != nil && len(resource.Blob) > 0 {
				parts = append(parts, fmt.Sprintf("[%s, which is left out: %s, %d bytes]", resource.URI, resource.MIMEType, len(resource.Blob)))
			} else if resource != nil {
				parts = append(parts, fmt.Sprintf("[%s]\n%s", resource.URI, resource.Text))
			}
		}
	}
	if result.StructuredContent != nil && !hasText {
		encoded, _ := json.Marshal(result.StructuredContent) // It came from JSON.
		parts = append(parts, string(encoded))
	}
	if len(result.InputRequests) > 0 {
		parts = append(parts, "[The call is not finished: the server asks for input, which Holdfast does not give.]")
	}
	if len(parts) == 0 {
		return "[The call returned nothing.]"
	}
	return strings.Join(parts, "\n")
}

// ImagesOf returns as many of a result's images as a message may hold.
func ImagesOf(result *mcp.CallToolResult) (images []domain.Media) {
	var files []domain.Attachment
	for _, content := range result.Content {
		if image, ok := content.(*mcp.ImageContent); ok {
			more := append(files[:len(files):len(files)], domain.Attachment{Data: image.Data})
			if fitting, err := domain.MediaOf(more); err == nil {
				files, images = more, fitting
			}
		}
	}
	return images
}
