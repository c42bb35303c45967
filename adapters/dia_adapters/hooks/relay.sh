# A host's command hook. It leaves the hook's input on the desk of dia's process, and prints the answer.
# Arguments: the hook's name, its role, and any values that dia's process needs. desk.py is the other side.
# The pipes only ring. All content is in plain files, which a read-only sandbox cannot write.
[ "$DIA_MSG" != 0 ] && [ -x "$launcher" ] || exec cat >/dev/null
exec 5>&2 2>/dev/null
umask 077
desk=$desks/$PPID
# Qwen Code runs this hook below a helper process.
[ "$2" != error ] || [ -d "$desk" ] || desk=$desks/$(($(ps -o ppid= -p $PPID)))
slip=$desk/$$
patience=3

if [ ! -p "$desk/bell" ]; then
    # The host may still be starting dia's process. One prompt waits for that, and no later one.
    case $2 in start | prompt) ;; *) exec cat >/dev/null ;; esac
    [ ! -e "$desk/absent" ] && mkdir -p "$desk" || exec cat >/dev/null
    patience=10
fi

if [ "$2" != start ]; then
    mkfifo "$slip.ring" || exit 0
    exec 4<>"$slip.ring"
fi
{ printf '%s\0' "$@"; cat; } >"$slip.new" && mv "$slip.new" "$slip.in" || exit 0
[ ! -p "$desk/bell" ] || echo 1<>"$desk/bell"
[ "$2" != start ] || exit 0

sleep $patience >/dev/null 5>&- &
timer=$!
{ read -r _ <&4 && kill $timer; } >/dev/null 5>&- &
wait $timer && kill $!
exec 4>&-

code=0
if [ -f "$slip.out" ]; then
    cat "$slip.out"
elif [ -f "$slip.err" ]; then
    cat "$slip.err" >&5
    code=2
elif [ ! -p "$desk/bell" ]; then
    rm -f "$slip.in"
    touch "$desk/absent"
fi
rm -f "$slip.ring" "$slip.out" "$slip.err"
exit $code
