package qwenrun

import "gavel/model"

func CacheBytes(m model.Model) int64 { return m.(*qwenModel).cache.used }

func CachedStates(m model.Model) int { return m.(*qwenModel).cache.entries.Len() }
