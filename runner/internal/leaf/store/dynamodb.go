package store

import (
	"cmp"
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/awsconfig"
)

// A LockTable is the DynamoDB table in which the s3 backend keeps locks and digests.
// Each item has a LockID and one piece of text.
type LockTable struct {
	name string
	// The client itself is not kept, or the linker would keep all of its other operations too.
	getItem    awsconfig.Operation[dynamodb.GetItemInput, dynamodb.GetItemOutput, dynamodb.Options]
	putItem    awsconfig.Operation[dynamodb.PutItemInput, dynamodb.PutItemOutput, dynamodb.Options]
	deleteItem awsconfig.Operation[dynamodb.DeleteItemInput, dynamodb.DeleteItemOutput, dynamodb.Options]
}

const (
	lockIDField = "LockID"
	infoField   = "Info"
	digestField = "Digest"
)

// LockTable reaches the table as the bucket is reached.
func (b *S3) LockTable(name string) *LockTable {
	client := dynamodb.NewFromConfig(b.config, func(o *dynamodb.Options) {
		o.BaseEndpoint = cmp.Or(endpointURL(b.access.dynamoEndpoint), o.BaseEndpoint)
	})
	return &LockTable{name: name, getItem: client.GetItem, putItem: client.PutItem, deleteItem: client.DeleteItem}
}

type item = map[string]types.AttributeValue

func textValue(text string) types.AttributeValue { return &types.AttributeValueMemberS{Value: text} }

// Lock returns the lock's JSON, or nil if there is no such lock.
func (t *LockTable) Lock(ctx context.Context, id string) ([]byte, error) {
	out, err := bounded(ctx, func(ctx context.Context) (*dynamodb.GetItemOutput, error) {
		return t.getItem(ctx, &dynamodb.GetItemInput{TableName: &t.name, Key: item{lockIDField: textValue(id)}, ConsistentRead: new(true)})
	})
	if err != nil || len(out.Item) == 0 {
		return nil, t.explain("reading", id, err)
	}
	if info, ok := out.Item[infoField].(*types.AttributeValueMemberS); ok {
		return []byte(info.Value), nil
	}
	return []byte{}, nil // it locks all the same
}

// TakeLock gives [ErrConflict] if another holds the lock. Our own is no conflict, since a reply can be lost.
func (t *LockTable) TakeLock(ctx context.Context, id string, info []byte) error {
	_, err := bounded(ctx, func(ctx context.Context) (*dynamodb.PutItemOutput, error) {
		return t.putItem(ctx, &dynamodb.PutItemInput{
			TableName: &t.name, Item: item{lockIDField: textValue(id), infoField: textValue(string(info))},
			ConditionExpression: new("attribute_not_exists(LockID) OR Info = :info"), ExpressionAttributeValues: item{":info": textValue(string(info))},
		})
	})
	return t.explain("writing", id, err)
}

// ReleaseLock gives [ErrConflict] if the lock is another than info describes.
func (t *LockTable) ReleaseLock(ctx context.Context, id string, info []byte) error {
	_, err := bounded(ctx, func(ctx context.Context) (*dynamodb.DeleteItemOutput, error) {
		return t.deleteItem(ctx, &dynamodb.DeleteItemInput{
			TableName: &t.name, Key: item{lockIDField: textValue(id)},
			ConditionExpression: new("attribute_not_exists(Info) OR Info = :info"), ExpressionAttributeValues: item{":info": textValue(string(info))},
		})
	})
	return t.explain("deleting", id, err)
}

// SetDigest stores a state's MD5, in hex.
func (t *LockTable) SetDigest(ctx context.Context, id, digest string) error {
	_, err := bounded(ctx, func(ctx context.Context) (*dynamodb.PutItemOutput, error) {
		return t.putItem(ctx, &dynamodb.PutItemInput{TableName: &t.name, Item: item{lockIDField: textValue(id), digestField: textValue(digest)}})
	})
	return t.explain("writing", id, err)
}

// RemoveDigest lets the engine read the state whatever its MD5.
func (t *LockTable) RemoveDigest(ctx context.Context, id string) error {
	_, err := bounded(ctx, func(ctx context.Context) (*dynamodb.DeleteItemOutput, error) {
		return t.deleteItem(ctx, &dynamodb.DeleteItemInput{TableName: &t.name, Key: item{lockIDField: textValue(id)}})
	})
	return t.explain("deleting", id, err)
}

func (t *LockTable) explain(doing, id string, err error) error {
	switch _, code := awsAnswer(err); {
	case err == nil:
		return nil
	case code == "ConditionalCheckFailedException":
		return fmt.Errorf("the lock %s: %w", id, ErrConflict)
	case code == "ResourceNotFoundException":
		return fault.Errorf("the DynamoDB table %s does not exist", t.name).Hintf("correct the backend's dynamodb_table or region")
	case code == "AccessDeniedException":
		return fault.Errorf("%s %s in the table %s: %w", doing, id, t.name, ErrDenied).
			Hintf("give this identity dynamodb:GetItem, PutItem and DeleteItem on the table; GetItem is enough for `tfrun plan --preview`")
	}
	return fault.Errorf("%s %s in the table %s: %w", doing, id, t.name, err).Hintf("check that DynamoDB can be reached from here, then try again")
}
