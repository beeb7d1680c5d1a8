models: [org/m]
