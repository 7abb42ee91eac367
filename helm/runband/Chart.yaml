apiVersion: v2
name: runband
description: Run prompt variants over seeds, and learn whether the difference is real.
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.27.0-0"
