package backup

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"filippo.io/age"
)

const (
	ageMagic = "age-encryption.org/"
	// maxWorkFactor keeps a hostile header from asking scrypt for more than 1 GiB.
	maxWorkFactor = 20
)

// workFactor makes a guess at the passphrase cost 256 MiB. Tests lower it.
var workFactor = 18

type archiveWriter struct {
	*tar.Writer
	// layers lie under the tar stream, the nearest first.
	layers []io.Closer
}

func newArchiveWriter(to io.Writer, passphrase string) (*archiveWriter, error) {
	var layers []io.Closer
	if passphrase != "" {
		recipient, err := age.NewScryptRecipient(passphrase)
		if err != nil {
			return nil, err
		}
		recipient.SetWorkFactor(workFactor)
		sealed, err := age.Encrypt(to, recipient)
		if err != nil {
			return nil, err
		}
		to, layers = sealed, []io.Closer{sealed}
	}
	packed := gzip.NewWriter(to)
	return &archiveWriter{Writer: tar.NewWriter(packed), layers: append([]io.Closer{packed}, layers...)}, nil
}

func (a *archiveWriter) addBytes(name string, data []byte) error {
	err := a.WriteHeader(&tar.Header{Typeflag: tar.TypeReg, Name: name, Mode: 0o600, Size: int64(len(data)), ModTime: time.Now()})
	if err == nil {
		_, err = a.Write(data)
	}
	return err
}

func (a *archiveWriter) finish() error {
	err := a.Close()
	for _, layer := range a.layers {
		if err == nil {
			err = layer.Close()
		}
	}
	return err
}

// archiveReader's errors all say that the backup is damaged, which tells them from those of the disk being written.
type archiveReader struct {
	manifest  Manifest
	encrypted bool
	entries   *tar.Reader
	unpacked  io.Reader
}

func openArchive(from io.Reader, passphrase func() (string, error)) (_ *archiveReader, err error) {
	buffered := bufio.NewReader(from)
	start, _ := buffered.Peek(len(ageMagic)) // A file too short for it fails below.
	a := &archiveReader{encrypted: bytes.Equal(start, []byte(ageMagic))}
	if from = buffered; a.encrypted {
		if from, err = decrypt(from, passphrase); err != nil {
			return nil, err
		}
	}
	if a.unpacked, err = gzip.NewReader(from); err != nil {
		return nil, unreadable(err)
	}
	a.entries = tar.NewReader(a.unpacked)
	header, err := a.next()
	if err != nil {
		return nil, err
	}
	if header == nil || header.Name != manifestName || header.Size > maxManifestBytes {
		return nil, damaged("it does not begin with a manifest")
	}
	// A later format may give a field another type, and must still be known for what it is.
	if err := json.NewDecoder(a).Decode(&a.manifest); err != nil && a.manifest.Format <= format {
		return nil, damaged("its manifest cannot be read")
	}
	return a, a.manifest.check()
}

func decrypt(from io.Reader, ask func() (string, error)) (io.Reader, error) {
	passphrase, err := ask()
	if err != nil {
		return nil, err
	}
	identity, err := age.NewScryptIdentity(passphrase)
	if err != nil {
		return nil, fmt.Errorf("the backup is encrypted: %w", err)
	}
	identity.SetMaxWorkFactor(maxWorkFactor)
	plain, err := age.Decrypt(from, identity)
	if _, wrong := errors.AsType[*age.NoIdentityMatchError](err); wrong {
		return nil, errors.New("that passphrase does not open the backup")
	}
	if err != nil {
		return nil, unreadable(err)
	}
	return plain, nil
}

func unreadable(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		return damaged("it ends too early")
	}
	return damaged("%w", err)
}

// next returns nil at the end, once the checksum that follows the last entry has matched.
func (a *archiveReader) next() (*tar.Header, error) {
	header, err := a.entries.Next()
	if errors.Is(err, io.EOF) {
		const maxPadding = 1 << 20
		if _, err = io.CopyN(io.Discard, a.unpacked, maxPadding); errors.Is(err, io.EOF) {
			return nil, nil
		} else if err == nil {
			return nil, damaged("it goes on after its end")
		}
	}
	if err != nil {
		return nil, unreadable(err)
	}
	return header, nil
}

func (a *archiveReader) Read(into []byte) (int, error) {
	n, err := a.entries.Read(into)
	if err != nil && !errors.Is(err, io.EOF) {
		err = unreadable(err)
	}
	return n, err
}
