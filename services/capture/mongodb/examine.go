package mongodb

import (
	"context"
	"fmt"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"example.com/sluice/internal/control"
	"example.com/sluice/services/capture"
)

// safeWindow is the shortest outage that the server's history should outlast.
const safeWindow = 24 * time.Hour

// Examine implements [capture.Examiner]. It tries what capture does, so that the server is the judge of rights.
func (s *source) Examine(ctx context.Context, _ capture.Reader, _ string, tables []capture.TableName) ([]control.Result, error) {
	h, err := retry(ctx, s.hello)
	if err != nil {
		return nil, err
	}
	user, err := s.login(ctx)
	if err != nil {
		return nil, err
	}
	findings := []control.Result{passed("replica set", "connected to the primary of "+h.SetName)}
	if stream, err := s.openCursor(ctx, nil, bson.E{Key: "startAtOperationTime", Value: h.LastWrite.OpTime.TS}); hasCode(err, codeUnauthorized) {
		findings = append(findings, failed("change stream", "the user may not watch database "+s.db.Name(), user.readRemedy(s.db.Name())))
	} else if err != nil {
		return nil, fmt.Errorf("open a change stream: %w", err)
	} else {
		stream.close()
		images, err := s.examineImages(ctx, user, tables)
		if err != nil {
			return nil, err
		}
		findings = append(append(findings, passed("change stream", "the user may watch database "+s.db.Name())), images...)
	}
	oplog, err := s.examineOplog(ctx, user)
	if err != nil {
		return nil, err
	}
	return append(append(findings, oplog), s.examineExpiry(ctx)...), nil
}

func passed(check, detail string) control.Result {
	return control.Result{Level: control.Passed, Check: check, Detail: detail}
}

func warning(check, detail, remedy string) control.Result {
	return control.Result{Level: control.Warning, Check: check, Detail: detail, Remedy: remedy}
}

func failed(check, detail, remedy string) control.Result {
	return control.Result{Level: control.Failed, Check: check, Detail: detail, Remedy: remedy}
}

func (s *source) examineImages(ctx context.Context, user login, tables []capture.TableName) (findings []control.Result, _ error) {
	existing, err := s.collections(ctx)
	if err != nil {
		return nil, err
	}
	for _, name := range tables {
		switch {
		case !existing[name.Table].lacksImages():
		case user.may(name.Namespace, name.Table, "collMod"):
			findings = append(findings, warning("post-images",
				fmt.Sprintf("they are off for %s; capture will turn them on, which locks the collection for a moment", name), s.imagesCommand(name.Table)))
		default:
			findings = append(findings, failed("post-images", fmt.Sprintf("they are off for %s, and the user may not turn them on", name), s.imagesCommand(name.Table)))
		}
	}
	if findings == nil {
		findings = append(findings, passed("post-images", "no captured collection lacks them"))
	}
	return findings, nil
}

func (s *source) examineOplog(ctx context.Context, user login) (control.Result, error) {
	switch extent, err := retry(ctx, s.oplogExtent); {
	case hasCode(err, codeUnauthorized):
		return failed("oplog", "the user may not read local.oplog.rs, by which a gap is noticed", user.readRemedy("local")), nil
	case err != nil:
		return control.Result{}, err
	case extent.window() == 0:
		return passed("oplog", fmt.Sprintf("it has used %d of its %d MB", extent.Size>>20, extent.MaxSize>>20)), nil
	case extent.window() < safeWindow:
		return warning("oplog", fmt.Sprintf("it holds only the last %v; if capture stops for longer, every collection must be read again", extent.window()),
			fmt.Sprintf("db.adminCommand({replSetResizeOplog: 1, minRetentionHours: %.0f}) // on each member", safeWindow.Hours())), nil
	default:
		return passed("oplog", fmt.Sprintf("it holds the last %v", extent.window())), nil
	}
}

// examineExpiry finds nothing if the setting cannot be read, for which capture itself needs no right.
func (s *source) examineExpiry(ctx context.Context) []control.Result {
	reply, err := s.admin.RunCommand(ctx, bson.D{{Key: "getClusterParameter", Value: "changeStreamOptions"}}).Raw()
	if err != nil {
		return nil
	}
	seconds, expires := reply.Lookup("clusterParameters", "0", "preAndPostImages", "expireAfterSeconds").AsInt64OK()
	if expires && seconds < int64(safeWindow.Seconds()) {
		return []control.Result{warning("image expiry",
			fmt.Sprintf("post-images expire after %v; an update that capture reads later than that holds its table",
				time.Duration(seconds)*time.Second),
			`db.adminCommand({setClusterParameter: {changeStreamOptions: {preAndPostImages: {expireAfterSeconds: "off"}}}})`)}
	}
	return []control.Result{passed("image expiry", "post-images last a day, or as long as the oplog")}
}
