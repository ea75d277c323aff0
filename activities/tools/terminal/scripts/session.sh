# Acts on a terminal session, which is a folder with two FIFOs and a keeper that holds them open.
# The kernel's pipe is the buffer: a program whose output nobody reads waits, and nothing is lost.

sessions=${TMPDIR:-/tmp}/.holdfast-terminals
d=$sessions/$session

fail() {
	echo "$*"
	exit 1
}

alive() { [ ! -e "$1/ended" ] && read -r pid <"$1/keeper" && kill -0 "$pid"; } 2>/dev/null

find_session() { [ -p "$d/out" ] || fail "There is no terminal session $session. Sessions end with their sandbox, once that has been idle."; }

# show copies output for some seconds. With larger blocks, the kill could lose some.
show() {
	dd bs=1 count="$read_bytes" <>"$d/out" 2>/dev/null &
	reader=$!
	(
		sleep "$seconds"
		kill "$reader"
	) >/dev/null 2>&1 &
	timer=$!
	if wait "$reader" 2>/dev/null; then
		kill "$timer"
		printf '\n[More output may be waiting.]'
	elif ! alive "$d"; then
		printf '\n[The program has ended.]'
	fi
}

# choose_pty sets pty to a command that runs $d/start on a pseudo-terminal.
choose_pty() {
	if python3 -I -c 'import pty' 2>/dev/null; then
		pty='python3 -I -c "import pty, signal, sys
for s in signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGPIPE: signal.signal(s, signal.SIG_DFL)
pty.spawn(sys.argv[1:])" sh "$d/start"'
	elif script -V 2>/dev/null | grep -q util-linux; then
		pty='env SHELL=/bin/sh script -qfc ". \"\$d/start\"" /dev/null'
	elif telnetd --help 2>&1 | grep -q BusyBox; then
		# It talks on its standard streams and opens no port. Its first 12 bytes negotiate.
		pty='env ENV="$d/start" telnetd -i -f /dev/null -l /bin/sh' skip=12
	else
		fail "This sandbox has nothing with which to open a terminal. Its image needs python3, script from util-linux, or BusyBox's telnetd."
	fi
}

create() {
	set -- "$sessions"/*
	[ "$#" -lt "$max_sessions" ] || fail "There are $max_sessions terminal sessions, which is the limit. Kill one first."
	cd -- "$cwd" || exit 1
	skip=0
	choose_pty
	if [ -z "$program" ]; then
		program=sh
		! command -v bash >/dev/null || program='bash --norc --noediting'
	fi
	mkdir -p "$d" && mkfifo "$d/in" "$d/out" "$d/rest" || exit
	printf '%s\t%s\t%s\n' "$(date +%s)" "$PWD" "${program%%
*}" >"$d/about"
	printf '%s\n' 'echo $$ >"$d/leader"; unset ENV d program; stty rows 40 cols 120; export TERM=dumb PAGER=cat' \
		'exec sh -c "$HOLDFAST_PROGRAM"' >"$d/start"
	# The keeper leaves its parent by killing it. After an &, the program would ignore Ctrl-C.
	keeper='echo $$ >"$d/keeper"; exec 3<>"$d/in" 4<>"$d/out"; kill -KILL $PPID
		sh -c "echo \$\$ >\"\$d/pty\"; exec \"\$@\"" pty '$pty' <&3 >&4 2>&4 3<&- 4<&-
		: >"$d/ended"; read -r _ <>"$d/rest"'
	detach=
	! command -v setsid >/dev/null || detach=setsid
	{ d=$d HOLDFAST_PROGRAM=$program sh -c '"$@"; :' detach $detach sh -c "$keeper"; } </dev/null >/dev/null 2>&1
	[ "$skip" = 0 ] || dd bs=1 count="$skip" <>"$d/out" >/dev/null 2>&1
	show
}

list() {
	for d in "$sessions"/*; do
		{ IFS= read -r about <"$d/about"; } 2>/dev/null || continue
		state=ended
		! alive "$d" || state=running
		printf '%s\t%s\t%s\n' "${d##*/}" "$state" "$about"
	done
}

end() {
	# Once the program has ended, its numbers may be other processes'.
	if alive "$d"; then
		read -r leader <"$d/leader"
		kill -HUP "$leader"
		sleep 1
		if [ ! -e "$d/ended" ]; then
			# On a busy machine the program may have started only now, or not yet.
			read -r leader <"$d/leader" && kill -KILL "-$leader"
			read -r pty <"$d/pty" && kill -KILL "$pty"
		fi
	fi
	read -r keeper <"$d/keeper" && kill -KILL "$keeper"
	rm -rf "$d"
} 2>/dev/null

case $action in
create) create ;;
write)
	find_session
	alive "$d" || fail "The program has ended, so nothing was typed. Read what is left, or kill the session."
	printf %s "$input" 1<>"$d/in"
	show
	;;
read) find_session && show ;;
kill) find_session && end ;;
list) list ;;
esac
