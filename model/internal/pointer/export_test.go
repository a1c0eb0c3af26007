package pointer

import "gavel/model"

func CacheBytes(m model.Model) int64 { return m.(*pointerModel).cache.used }

func CachedStates(m model.Model) int { return m.(*pointerModel).cache.entries.Len() }
