package overview

// A List is one of the status page's lists of what waits. The values are part of its URLs.
type List string

// The lists.
const (
	UnfinishedAnchors List = "unfinished"
	StuckAnchors      List = "stuck"
	OwedToRelay       List = "owed"
	AwaitingTimestamp List = "timestamps"
	AwaitingCalendar  List = "calendars"
	AwaitingBlock     List = "blocks"
	ContestedScopes   List = "rivals"
	StrandedScopes    List = "stranded"
	OpenExecutions    List = "executions"
)
