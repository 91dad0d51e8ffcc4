/* Admits keys to the simulated manager, outside simulated time. */
#include "tests/sim/cluster/head.h"
#include "tests/sim/cluster/trace.h"

#include <string.h>

#define NO_PEER UINT64_MAX

static curve_key_t key_numbered(uint64_t number)
{
    curve_key_t key = {{0}};

    memcpy(&key, &number, sizeof number);
    return key;
}

curve_key_t head_admin_key(void)
{
    return key_numbered(0);
}

static void *request_new(arena_t *arena, Pb__Message **message, Pb__Message__BodyCase kind)
{
    *message = WIRE_NEW(arena, message);
    (*message)->version = PROTOCOL_VERSION;
    return wire_set_body(arena, *message, kind);
}

static curve_key_t key_join(curve_key_t by, Pb__Role role)
{
    curve_key_t key = key_numbered(++head.keys_made);
    arena_t arena = {0};
    Pb__Message *message;
    Pb__Join *join = request_new(&arena, &message, PB__MESSAGE__BODY_JOIN);

    join->key = (ProtobufCBinaryData){KEY_SIZE, key.bytes};
    join->expect = role;
    core_on_message(head.core, &(sender_t){NO_PEER, by, ""}, message, &arena);
    head_commit_now();
    expect(core_check_key(head.core, &key) == 200, "a key could not join");
    return key;
}

curve_key_t head_enrol(const char *name, Pb__Role role)
{
    curve_key_t token = key_numbered(++head.keys_made);
    arena_t arena = {0};
    Pb__Message *message;
    Pb__Invite *invite = request_new(&arena, &message, PB__MESSAGE__BODY_INVITE);

    invite->name = (char *)name;
    invite->role = role;
    invite->key = (ProtobufCBinaryData){KEY_SIZE, token.bytes};
    invite->uses = 1;
    invite->lifetime = DAY;
    core_on_message(head.core, &(sender_t){NO_PEER, head_admin_key(), ""}, message, &arena);
    return key_join(token, role);
}

curve_key_t head_enrol_own_worker(curve_key_t user)
{
    return key_join(user, PB__ROLE__WORKER);
}
