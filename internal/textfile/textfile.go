// Package textfile reads and writes text that may be compressed with gzip or zstd.
package textfile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const bufferSize = 1 << 16

// Decode returns the text in r: decompressed, and as UTF-8 if it has a byte-order mark.
func Decode(r io.Reader) (io.Reader, error) {
	buffered := bufio.NewReaderSize(r, bufferSize)
	magic, err := buffered.Peek(2)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	switch string(magic) {
	case "\x1f\x8b":
		r, err = gzip.NewReader(buffered)
	case "\x28\xb5":
		// At concurrency 1 the decoder starts no goroutine, and needs no Close.
		r, err = zstd.NewReader(buffered, zstd.WithDecoderConcurrency(1))
	case "\x1f", "\x28": // half of either
		err = io.ErrUnexpectedEOF
	default:
		r, err = buffered, nil
	}
	if err != nil {
		return nil, err
	}
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop)), nil
}

// Use calls read with the text of the file at path. An error starts with the path.
func Use(path string, read func(io.Reader) error) error {
	file, err := os.Open(path)
	if err != nil {
		return Named(path, err)
	}
	defer file.Close()
	text, err := Decode(file)
	if err != nil {
		return Named(path, err)
	}
	return Named(path, read(text))
}

// ReadAll returns the text of the file at path.
func ReadAll(path string) (text []byte, err error) {
	err = Use(path, func(r io.Reader) error {
		text, err = io.ReadAll(r)
		return err
	})
	return text, err
}

// Named returns err as "path: cause", or nil if err is nil.
func Named(path string, err error) error {
	if err == nil {
		return nil
	}
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		err = failed.Err
	}
	return fmt.Errorf("%s: %w", path, err)
}

// Compressor packs pieces of text so that they can be appended to one another.
type Compressor func(text []byte) ([]byte, error)

// CompressorFor picks gzip, zstd or no compression by the extension of path.
func CompressorFor(path string) (Compressor, error) {
	switch filepath.Ext(path) {
	case ".gz":
		writer := gzip.NewWriter(nil)
		return func(text []byte) ([]byte, error) {
			var packed bytes.Buffer
			writer.Reset(&packed)
			_, err := writer.Write(text)
			err = errors.Join(err, writer.Close())
			return packed.Bytes(), err
		}, nil
	case ".zst":
		writer, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedBestCompression), zstd.WithEncoderConcurrency(1))
		return func(text []byte) ([]byte, error) { return writer.EncodeAll(text, nil), nil }, err
	default:
		return func(text []byte) ([]byte, error) { return text, nil }, nil
	}
}
