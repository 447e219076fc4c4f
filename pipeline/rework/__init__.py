"""Going back to stored documents: backfill, replay, redo, refill and revalidate."""
