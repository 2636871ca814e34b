# Turns the benchmark's lines (run, type, n, contender, first ms, median ms) into Markdown tables.
# Of repeated lines, the fastest counts. The exit status is 1 if a target is missed.
# With `lists_slow`, it prints only the benchmark's arguments for the sizes that FMATMUL_GPU=1 slows too much.
BEGIN { WORST_SLOWDOWN = 1.1 }

{
    cell = $2 SUBSEP $3
    if (!(($1, cell) in seen)) order[$1, ++cells[$1]] = cell
    seen[$1, cell] = 1
    first[$1, cell] = $5
    if (!(($1, cell, $4) in ms) || $6 + 0 < ms[$1, cell, $4]) ms[$1, cell, $4] = $6 + 0
}

function enter(run, i) {
    cell = order[run, i]
    split(cell, part, SUBSEP)
    type = part[1]
    n = part[2] + 0
}

function time(t) { return sprintf(t >= 100 ? "%.0f" : "%.3g", t) }
function gflops(t) { return (type ~ /complex/ ? 8 : 2) * n * n * n / t / 1e6 }

function judge(is_met, target) {
    verdicts = verdicts sprintf("%s: %s\n", is_met ? "met" : "MISSED", target)
    missed += !is_met
}

function slowdown() { return ms["auto", cell, "matmul"] / ms["cpu", cell, "matmul"] }

END {
    if (lists_slow) {
        letter["real(4)"] = "S"; letter["real(8)"] = "D"; letter["complex(4)"] = "C"; letter["complex(8)"] = "Z"
        for (i = 1; i <= cells["auto"]; i++) {
            enter("auto", i)
            if (slowdown() > WORST_SLOWDOWN) printf "%s %d ", letter[type], n
        }
        exit
    }

    print "\nMilliseconds, warm, with FMATMUL_BACKEND=cublas\n"
    print "| type | n | fmatmul | as an update | copy, cuBLAS, copy | ratio | ratio, result resident | cuBLASXt | arithmetic alone | CPU route (GFLOP/s) |"
    print "|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|"
    for (i = 1; i <= cells["forced"]; i++) {
        enter("forced", i)
        ours = ms["forced", cell, "matmul"]
        update = ms["forced", cell, "update"]
        usual = ms["forced", cell, "copy"]
        cpu = ms["cpu", cell, "matmul"]
        printf "| %s | %d | %s | %s | %s | %.1f | %.1f | %s | %s | %s (%.0f) |\n", type, n, time(ours), time(update), time(usual),
            usual / ours, ms["forced", cell, "copy/reused"] / ms["forced", cell, "matmul/reused"],
            time(ms["forced", cell, "xt"]), time(ms["forced", cell, "device"]), time(cpu), gflops(cpu)
        if (type == "real(8)" && n == 8192)
            judge(update <= 100, sprintf("c = c + matmul(a, b) in real(8) at 8192 takes %s ms; the limit is 100", time(update)))
        goal = n == 4096 ? 4 : 5
        if (type == "real(8)" && n >= 4096)
            judge(usual / ours >= goal, sprintf("real(8) at %d is %.1f times as fast as the usual offload; the target is %d", n, usual / ours, goal))
    }

    print "\nMilliseconds, warm, with and without FMATMUL_GPU=1\n"
    print "| type | n | without | with | speed-up |"
    print "|---|--:|--:|--:|--:|"
    for (i = 1; i <= cells["auto"]; i++) {
        enter("auto", i)
        printf "| %s | %d | %s | %s | %.2f |\n", type, n, time(ms["cpu", cell, "matmul"]), time(ms["auto", cell, "matmul"]), 1 / slowdown()
        if (slowdown() > worst) { worst = slowdown(); worst_cell = type " at " n }
    }
    judge(worst <= WORST_SLOWDOWN, sprintf("at worst (%s), FMATMUL_GPU=1 takes %.2f times as long; the limit is 1.10", worst_cell, worst))

    enter("first", 1)
    printf "\nThe first call, %s at %d, takes %s ms.\n\n%s", type, n, time(first["first", cell]), verdicts
    exit (missed > 0)
}
