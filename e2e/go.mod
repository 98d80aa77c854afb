module example.com/sluice/e2e

go 1.26.8

require example.com/sluice v0.0.0

replace example.com/sluice => ../
