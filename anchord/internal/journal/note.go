package journal

import (
	"context"
	"fmt"

	"github.com/nostranchor/nostr-anchor/anchord/internal/integrity"
)

// Note returns what anchord has noted on the stream.
func (j *Journal) Note(ctx context.Context) (integrity.Note, error) {
	stream, err := j.lookUp(ctx)
	if err != nil {
		return integrity.Note{}, err
	}
	return integrity.ReadNote(stream.CachedInfo().Config.Description)
}

// AddLoss makes a loss known that was found elsewhere.
func (j *Journal) AddLoss(loss integrity.Loss) { j.guard.declare(loss) }

// NoteLoss adds what this daemon knows to be lost to the note.
func (j *Journal) NoteLoss(ctx context.Context) error {
	return j.editNote(ctx, func(n *integrity.Note) { n.Lost = n.Lost.With(j.Loss()) })
}

func (j *Journal) editNote(ctx context.Context, edit func(*integrity.Note)) error {
	stream, err := j.lookUp(ctx)
	if err != nil {
		return err
	}
	cfg := stream.CachedInfo().Config
	description, err := integrity.EditNote(cfg.Description, edit)
	if err != nil || description == cfg.Description {
		return err
	}
	cfg.Description = description
	if _, err := j.js.UpdateStream(ctx, cfg); err != nil {
		return fmt.Errorf("update the description of stream %s, which this user must be allowed to do: %w", cfg.Name, err)
	}
	return nil
}
