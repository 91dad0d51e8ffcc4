/* The commands that let people and machines in, and out again. */
#include "client/cli/command_table.h"
#include "client/cli/output/listing.h"
#include "client/cli/output/report.h"

#include <string.h>
#include <unistd.h>

#define USES_LIMIT 1000000

static int run_invite(invocation_t *invocation)
{
    bool is_worker = invocation_flag(invocation, "worker"),
         is_admin = invocation_flag(invocation, "admin");
    jm_invitation_t invitation = {
        .name = invocation->operands.at[0],
        .role = is_worker  ? JM_ROLE_WORKER
                : is_admin ? JM_ROLE_ADMIN
                           : JM_ROLE_USER,
        .uses = invocation_count(invocation, "uses", USES_LIMIT, 0),
        .lifetime = invocation_duration(invocation, "expires", 0),
        .run_as = invocation_flag(invocation, "run-as"),
        .address = invocation_flag(invocation, "address"),
    };
    char *token = NULL;

    if (is_worker && is_admin)
        invocation_refuse(invocation, "give --worker or --admin, not both");
    if (is_worker && invitation.run_as)
        invocation_refuse(
            invocation, "--run-as names the account for a user's tasks, and so not with --worker");
    if (invocation_flag(invocation, "expires") && invitation.lifetime == 0)
        invocation_refuse(invocation, "--expires needs a time above 0");
    must(jm_invite(invocation_connect(invocation, 0), &invitation, &token));
    puts(token);
    free(token);
    if (isatty(STDOUT_FILENO))
        console_say("keep the token private, and use it with '%s TOKEN'",
                    is_worker ? "sudo jm setup worker" : "jm join");
    return JM_OK;
}

const command_t INVITE_COMMAND = {
    .name = "invite",
    .operands = "NAME",
    .summary = "Print a token with which a person or machines can join",
    .details = "NAME is the user's name or, with --worker, a name for the machines that the token "
               "admits. Inviting a user again lets another of their machines join. Only admins may "
               "invite.",
    .examples = WORDS("jm invite student1", "jm invite lab-pcs --worker --uses 40 --expires 2d",
                      "jm invite alice --admin --run-as alice"),
    .flags = FLAGS(
        {.name = "worker", .help = "for machines that run everyone's tasks"},
        {.name = "admin", .help = "for a user who may control every job, worker and user"},
        {.name = "uses", .value_name = "N", .help = "how many may join with it (default 1)"},
        {.name = "expires", .value_name = "TIME", .help = "how long it is good for (default 7d)"},
        {.name = "run-as",
         .value_name = "ACCOUNT",
         .help = "the account on shared workers that runs this user's tasks"},
        {.name = "address",
         .value_name = "HOST[:PORT]",
         .help = "where the holder reaches the manager, if not at its own address"}),
    .least = 1,
    .most = 1,
    .run = run_invite,
};

static int run_join(invocation_t *invocation)
{
    const char *token = invocation_token(invocation, 0);
    jm_join_report_t *joined;

    must(jm_join_cluster(token, invocation_flag(invocation, "name"), &CONSOLE_HOOKS, &joined));
    if (!report_print_as_json(invocation, joined))
        console_say("joined %s (%s) as %s; the profile '%s' is now your default", joined->manager,
                    joined->address, joined->user, joined->profile);
    jm_report_free(joined);
    if (*(getenv("JM_PROFILE") ?: ""))
        console_say("$JM_PROFILE is set, and comes before the default");
    return JM_OK;
}

const command_t JOIN_COMMAND = {
    .name = "join",
    .operands = "TOKEN",
    .summary = "Join a cluster, and make it your default",
    .details = "The token comes from an admin's 'jm invite'. Your key is made here, and its secret "
               "half never leaves this machine. With - the token is read from standard input, "
               "where other users cannot see it.",
    .examples = WORDS("jm join TOKEN", "jm join - --name lab < token.txt"),
    .flags = FLAGS({.name = "name",
                    .value_name = "NAME",
                    .help = "what to call the profile (default: the manager's name)"},
                   JSON_FLAG),
    .least = 1,
    .most = 1,
    .has_no_profile = true,
    .run = run_join,
};

static void list_users(const jm_users_report_t *report)
{
    listing_t listing = listing_begin("NAME ROLE STATE >KEYS >INVITATIONS RUN-AS");

    for (const jm_user_t *user = report->users; user < report->users + report->count; user++) {
        const char *state = user->keys ? "joined" : user->invitations ? "invited" : "expired";

        listing_add_text(&listing, user->name);
        listing_add_text(&listing, jm_role_name(user->role));
        listing_add_text(&listing, user->revoked ? "revoked" : state);
        listing_add(&listing, "%u", user->keys);
        listing_add(&listing, "%u", user->invitations);
        listing_add_text(&listing, user->run_as);
    }
    listing_end(&listing);
}

static int run_users(invocation_t *invocation)
{
    jm_t *jm = invocation_connect(invocation, 0);
    jm_users_report_t *users;

    if (invocation_flag(invocation, "confirm"))
        must(jm_confirm_keys(jm));
    must(jm_get_users_report(jm, &users));
    if (!report_print_as_json(invocation, users))
        list_users(users);
    jm_report_free(users);
    return JM_OK;
}

const command_t USERS_COMMAND = {
    .name = "users",
    .summary = "List the users and the invitations",
    .details = "KEYS counts the machines that have joined under a name, and INVITATIONS the uses "
               "that are left on its tokens.",
    .examples = WORDS("jm users"),
    .flags = FLAGS({.name = "confirm",
                    .help = "after a restore, admit the backup's keys without waiting for a worker "
                            "to tell which were revoked since"},
                   JSON_FLAG),
    .run = run_users,
};
