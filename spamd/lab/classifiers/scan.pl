# Runs real SpamAssassin for spamassassin.py: local tests only, no learning, nothing written.
# Prints the rules as one JSON line. Then, for each message on stdin (a line with its length,
# then its bytes), prints one JSON line: the rules that hit, their total, and its Bayes tokens.
use strict;
use warnings;
use File::Temp 'tempdir';
use JSON::PP;
use Mail::SpamAssassin;
use Mail::SpamAssassin::Plugin::Bayes;

my $assassin = Mail::SpamAssassin->new({
    local_tests_only   => 1,
    dont_copy_prefs    => 1,
    userprefs_filename => '/dev/null',
    userstate_dir      => tempdir(CLEANUP => 1),
    post_config_text   => "use_bayes 0\nbayes_auto_learn 0\ndns_available no\ntime_limit 60\n",
});
$assassin->init(0);
my $conf = $assassin->{conf};
my ($bayes) = grep { ref eq 'Mail::SpamAssassin::Plugin::Bayes' } @{ $assassin->{plugins}{plugins} };
die "the Bayes plugin is not loaded\n" unless $bayes;
$bayes->learner_new;    # The tokeniser asks the store for its reserved names. It is never opened.

my $json = JSON::PP->new->ascii->canonical;
my @rules = grep { !/^__/ } keys %{ $conf->{test_types} };
binmode STDIN;
$| = 1;
print $json->encode({
    version => Mail::SpamAssassin::Version(),
    scores  => { map { $_ => 0 + ($conf->{scores}{$_} // 0) } @rules },
    manual  => [ sort grep { ($conf->{tflags}{$_} // '') =~ /\buserconf\b/ } @rules ],
}), "\n";

# From a parse of its own, as in sa-learn: the rules add to a message what Bayes never sees.
sub tokens {
    my $message = $assassin->parse(shift);
    my $tokens  = $bayes->tokenize($message, $bayes->get_body_from_msg($message));
    $message->finish;
    return join ',', map { unpack 'Q>', "\0\0\0$_" } sort keys %$tokens;
}

while (defined(my $length = <STDIN>)) {
    read(STDIN, my $raw, $length);
    my $message = $assassin->parse($raw);
    my $status  = $assassin->check($message);
    my $hits    = $json->encode([ split /,/, $status->get_names_of_tests_hit ]);
    printf qq({"hits":%s,"total":%.3f,"tokens":[%s]}\n), $hits, $status->get_score, tokens($raw);
    $status->finish;
    $message->finish;
}
