package channels

import (
	"bytes"
	"mime/multipart"
)

// Form encodes fields and one file as multipart/form-data.
func Form(fields map[string]string, fileField, fileName string, data []byte) (body []byte, contentType string) {
	// Writing to memory cannot fail.
	var buffer bytes.Buffer
	form := multipart.NewWriter(&buffer)
	for name, value := range fields {
		_ = form.WriteField(name, value)
	}
	file, _ := form.CreateFormFile(fileField, fileName)
	_, _ = file.Write(data)
	_ = form.Close()
	return buffer.Bytes(), form.FormDataContentType()
}
