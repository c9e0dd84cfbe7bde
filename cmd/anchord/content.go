package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nostranchor/nostr-anchor/cmd/internal/cli"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/linelog"
	"github.com/nostranchor/nostr-anchor/witness/manifest"
	"github.com/nostranchor/nostr-anchor/witness/request"
	"github.com/nostranchor/nostr-anchor/witness/tiles"
)

// contentFlags name a thing that has a construction of its own.
type contentFlags struct {
	file, dir, checkpoint string
	logKey, list          string
}

func (c *contentFlags) register(cmd *cobra.Command) {
	f := cmd.Flags()
	f.StringVar(&c.file, "file", "", "anchor the SHA-256 of the file at `PATH`, under digest")
	f.StringVar(&c.dir, "dir", "", "anchor the regular files in and below `DIR`, under files/sha256-v1")
	f.StringVar(&c.list, "list", "", "with --dir, also write the folder's list to a new `FILE`, as sha256sum would")
	f.StringVar(&c.checkpoint, "checkpoint", "", "anchor the root and size in a transparency log's checkpoint `FILE`")
	f.StringVar(&c.logKey, "log-key", "", "the verifier key, `VKEY`, that must have signed the checkpoint")
}

// construction returns the one that the flags imply, or "" if none was used.
func (c *contentFlags) construction() (anchor.Construction, error) {
	switch {
	case c.file != "" && c.dir+c.checkpoint != "", c.dir != "" && c.checkpoint != "":
		return "", errors.New("give only one of --file, --dir and --checkpoint")
	case c.list != "" && c.dir == "":
		return "", errors.New("--list needs --dir")
	case c.logKey != "" && c.checkpoint == "":
		return "", errors.New("--log-key needs --checkpoint FILE")
	case c.checkpoint != "" && c.logKey == "":
		return "", errors.New("--checkpoint needs --log-key, so that only what the log signed is anchored")
	case c.file != "":
		return anchor.SingleDigest, nil
	case c.dir != "":
		return anchor.FolderFiles, nil
	case c.checkpoint != "":
		return anchor.RFC6962, nil
	}
	return "", nil
}

// fromContent completes a request from --file, --dir or --checkpoint.
func (r *requestFlags) fromContent(ctx context.Context, req request.Request) (request.Request, error) {
	c := r.content
	switch {
	case r.manifest != "":
		return req, errors.New("--file, --dir and --checkpoint each take the place of a manifest, so give none")
	case c.dir != "":
		list, err := cli.HashFolder(ctx, c.dir, c.list)
		if err != nil {
			return req, err
		}
		return r.fromManifest(req, manifest.OfFolder(list))
	case r.bindManifest:
		return req, errors.New("--bind-manifest needs --manifest")
	case c.file != "":
		sum, err := cli.HashFile(ctx, c.file)
		if err != nil {
			return req, err
		}
		return r.withHead(req, 1, sum)
	default:
		return r.fromCheckpoint(req)
	}
}

func (r *requestFlags) fromCheckpoint(req request.Request) (request.Request, error) {
	key, err := tiles.ParseKey(r.content.logKey)
	if err != nil {
		return req, fmt.Errorf("--log-key: %w", err)
	}
	checkpoint, err := cli.Read(r.content.checkpoint, key.Read)
	if errors.Is(err, tiles.ErrSignature) {
		return req, cli.Failed(fmt.Errorf("%w; nothing was sent", err))
	}
	if err != nil {
		return req, err
	}
	if req.Series != "" && req.Series != checkpoint.Origin {
		return req, cli.Failed(fmt.Errorf("the checkpoint's origin is %q, not the --series %q; nothing was sent", checkpoint.Origin, req.Series))
	}
	if checkpoint.Size == 0 {
		return req, errors.New("the checkpoint is that of an empty log, so there is nothing to anchor")
	}
	req.Series = checkpoint.Origin
	return r.withHead(req, checkpoint.Size, checkpoint.Root)
}

// fromLog streams a log of any size, so its lines are not kept for --save.
func (r *requestFlags) fromLog(req request.Request) (request.Request, error) {
	log, err := cli.Read(r.manifest, func(file io.Reader) (linelog.Summary, error) {
		start, rest, err := peek(file)
		if err != nil {
			return linelog.Summary{}, err
		}
		if holdsCheckpoint(start) && r.format.Format == manifest.Detect {
			return linelog.Summary{}, errCheckpoint(r.manifest)
		}
		return cli.ScanLog(rest)
	})
	if err != nil {
		return req, err
	}
	if log.Lines == 0 {
		return req, fmt.Errorf("%s has no line that ends in a line feed, so there is nothing to anchor", r.manifest)
	}
	return r.withHead(req, log.Lines, log.Root)
}

// peek returns the start of a file, and a reader of all of it. That is the file
// itself if it can seek, so that a change to it can be noticed.
func peek(file io.Reader) (start []byte, all io.Reader, err error) {
	buffered := bufio.NewReaderSize(file, 64<<10)
	start, err = buffered.Peek(buffered.Size())
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, nil, err
	}
	if f, isFile := file.(*os.File); isFile {
		if _, err := f.Seek(0, io.SeekStart); err == nil {
			return start, f, nil
		}
	}
	return start, buffered, nil
}

// withHead sets a computed count and root, which must be any that the flags state.
func (r *requestFlags) withHead(req request.Request, leafCount uint64, root digest.Digest) (request.Request, error) {
	if r.root != "" && req.Root != root {
		return req, cli.Failed(fmt.Errorf("the root is %s, not %s; nothing was sent", root, req.Root))
	}
	if cmp.Or(req.Passport.LeafCount, leafCount) != leafCount {
		return req, cli.Failed(fmt.Errorf("there are %d leaves, not %d; nothing was sent", leafCount, req.Passport.LeafCount))
	}
	req.Root = root
	req.Passport.LeafCount = leafCount
	return req, nil
}

func holdsCheckpoint(data []byte) bool {
	m, err := manifest.ReadAs(bytes.NewReader(data), manifest.Lines)
	return err == nil && m.IsCheckpoint()
}

func errCheckpoint(name string) error {
	if strings.ContainsAny(name, " \t'\"$&;*?()<>|\\") {
		name = "FILE"
	}
	return fmt.Errorf("this is a transparency log's checkpoint, not a list of leaves, and nothing was sent; "+
		"use: anchord submit --checkpoint %s --log-key VKEY", name)
}
