package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/internal/testenv"
	"github.com/mapmm/mapmm/internal/testenv/s3server"
)

func TestS3AgainstBothDownloads(t *testing.T) {
	testenv.Long(t)
	if _, err := s3server.Find(); err != nil {
		testenv.Missing(t, err.Error())
	}
	rep := runForReport(t, "--run", "^s3/far/")
	require.Len(t, rep.Tables, 1)
	assert.Regexp(t, `^mapmm [\d.]+, download to a file [\d.]+, download and discard [\d.]+$`, rep.Tables[0].Rows[0].summary())
}
