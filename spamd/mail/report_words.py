"""The words in which mail systems report. Those of Japan add their own language to the English."""

WORDS = frozenset(
    """
    able abuse accept accepted access account action additional address addresses administrator
    administrators after afraid again agent all allowed already also and another any are arrival assistance
    attached attempt attempted attempts authentication automatically available bad because been before being
    below blocked body bounce but can cannot check client closed code command configuration connect connected
    connection contact content continue copy could created daemon data date day days deferred delay delayed
    delete deliver delivered delivering delivery denied destination details diagnostic did disabled dkim
    dmarc dns does domain due during email end error errors exceeded exist expired fail failed failure fatal
    few fields final follow following follows for found from full further generated give given had has have
    header headers help here host hour hours ignore include included inform information internal invalid its
    large last later limit line list local log lookup mail mailbox mailer may message messages minutes more
    name need not notice notification notify occurred off one only original our out over own part permanent
    permanently please policy possible postmaster problem problems program queue quota rcpt reach reason
    reasons received recipient recipients refused rejected relay relaying remote reply report reporting
    request requested resend response retried retry return returned returning said see send sender sending
    sent server servers service session should size smtp software some sorry space spam spf status still
    subject such system taken talking technical temporarily temporary text than that the their there these
    this time timed too transcript tried try trying unable unavailable undeliverable undelivered unknown
    until user valid verify via virus warning was were when which while will with within work yet you your
    gmt utc mon tue wed thu fri sat sun jan feb mar apr jun jul aug sep oct nov dec

    メール メッセージ メールアドレス アドレス メールサーバ メールサーバー サーバ サーバー メールボックス
    メールシステム システム エラー ユーザ ユーザー ホスト ドメイン ヘッダ ヘッダー サイズ リスト
    ディレクトリ プログラム 送信 受信 配信 配送 返送 再送 転送 通信 接続 宛先 先 者 元 次 下記 以下 上記
    理由 事由 原因 詳細 情報 内容 本文 件名 添付 自動 的 生成 通知 確認 管理 連絡 問 合 存在 不明 不正 無効
    失敗 拒否 容量 制限 超過 発生 一時 時間 中 見 届 送 願 致 申 訳 可能 性 場合 相手 側 再度 削除
    """.split()  # noqa: SIM905
)
