package client

// DoctorLevel is how a part fared in the doctor's check.
type DoctorLevel string

// DoctorFinding is the result of one of the doctor's checks.
type DoctorFinding struct {
	Part    string      `json:"part"`
	Level   DoctorLevel `json:"level" enum:"ok,warn,fail"`
	Message string      `json:"message"`
	Fix     string      `json:"fix,omitempty" doc:"Given unless the level is ok"`
}
