#!/bin/sh
# With no template, macOS's mktemp ignores $TMPDIR, which is the only place that the sandbox can write to.
flags= prefix=tmp
given() {
    while getopts :dqut: flag; do
        case $flag in t) prefix=$OPTARG ;; [dqu]) flags="$flags -$flag" ;; *) return 0 ;; esac
    done
    [ $# -ge $OPTIND ]
}
given "$@" && exec /usr/bin/mktemp "$@"
exec /usr/bin/mktemp $flags "$TMPDIR/$prefix.XXXXXXXXXX"
