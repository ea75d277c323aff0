package bedrock

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/smithy-go/logging"
)

const (
	// keepIdentity is how long a change to AWS's files can go unnoticed.
	keepIdentity  = 5 * time.Minute
	expiryMargin  = time.Minute
	lookupTimeout = 30 * time.Second
)

// identity is what AWS's default chain found.
type identity struct {
	credentials aws.Credentials
	region      string
	until       time.Time
}

// known outlives the models, which are made anew for each call.
var known atomic.Pointer[identity]

// Sign implements wire.Signer with Signature Version 4, unless there is an API key.
func (d dialect) Sign(post *http.Request, body []byte) ([]string, error) {
	if d.Key != "" {
		return nil, nil
	}
	who, err := identify(post.Context())
	if err != nil {
		return nil, err
	}
	region := cmp.Or(regionOf(post.URL.Hostname()), who.region)
	if region == "" {
		return nil, errors.New("its address names no region, and AWS_REGION is not set")
	}
	hash := sha256.Sum256(body)
	err = v4.NewSigner().SignHTTP(post.Context(), who.credentials, post, hex.EncodeToString(hash[:]), "bedrock", region, time.Now())
	// AWS's refusal of a signature quotes the session token.
	return []string{who.credentials.SecretAccessKey, who.credentials.SessionToken}, err
}

func identify(ctx context.Context) (*identity, error) {
	if who := known.Load(); who != nil && time.Now().Before(who.until) {
		return who, nil
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	settings, err := config.LoadDefaultConfig(ctx, config.WithLogger(logging.Nop{}))
	if err != nil {
		return nil, err
	}
	credentials, err := settings.Credentials.Retrieve(ctx)
	if err != nil {
		// The cause may quote what a credential_process printed.
		return nil, errors.New("no AWS credentials could be had; `aws sts get-caller-identity` says why")
	}
	keep := keepIdentity
	if credentials.CanExpire {
		keep = min(keep, time.Until(credentials.Expires)-expiryMargin)
	}
	who := &identity{credentials: credentials, region: settings.Region, until: time.Now().Add(keep)}
	known.Store(who)
	return who, nil
}

// regionOf reads the public, FIPS and VPC forms of Bedrock's host name, and gives "" for any other.
func regionOf(host string) string {
	labels := strings.Split(strings.ToLower(host), ".")
	service := slices.IndexFunc(labels, func(label string) bool { return strings.HasPrefix(label, "bedrock-runtime") })
	if service < 0 || service+1 == len(labels) || strings.Count(labels[service+1], "-") < 2 {
		return ""
	}
	return labels[service+1]
}
