package catalog

import (
	"gavel/model"
	"gavel/model/device"
)

func DeviceOf(m model.Model) *device.Device { return m.(*opened).device }
