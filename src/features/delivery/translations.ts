import type { Phrases } from '../templates/words.ts';

// A language model wrote these, and no native speaker has reviewed them.

const es: Phrases = {
  subject: 'Sus documentos firmados',
  greeting: 'Hola, {name}:',
  ready: 'Sus documentos firmados están listos.',
  attached: 'Van adjuntos a este mensaje.',
  expiry: 'Los enlaces funcionan hasta el {time}. Son solo para usted, así que no los reenvíe.',
  reminderSubject: 'Recordatorio: {subject}',
  reminder: 'Le recordamos que tiene documentos por descargar.',
  renewalSubject: 'Nuevo enlace: {subject}',
  renewal: 'Se ha solicitado un nuevo enlace a sus documentos. Aquí lo tiene.',
  download: 'Descargar',
  available: 'Puede descargar sus documentos aquí hasta el {time}.',
  renewable: 'Este enlace ha caducado. Puede pedir uno nuevo, que se enviará a la misma dirección de correo.',
  renew: 'Enviarme un nuevo enlace',
  renewed: 'Se enviará un nuevo enlace a la misma dirección de correo. Si no lo ve, revise el correo no deseado.',
  renewedBefore:
    'Ya se ha pedido un nuevo enlace. Revise su bandeja de entrada y el correo no deseado, o inténtelo más tarde.',
  expired: 'Este enlace ha caducado. Pida uno nuevo al remitente.',
  revoked: 'El remitente ha anulado este enlace. Si necesita los documentos, pídale uno nuevo.',
  withdrawn: 'El remitente ha retirado estos documentos. Si tiene dudas, póngase en contacto con el remitente.',
  replaced:
    'Estos documentos se han sustituido por una versión más reciente. Si no la ha recibido, pídasela al remitente.',
  deleted: 'Estos documentos se han eliminado. Si aún los necesita, póngase en contacto con el remitente.',
  unavailable:
    'Ahora no se puede acceder a sus documentos. Inténtelo más tarde. Si el problema continúa, avise al remitente.',
  unknown:
    'Este enlace está incompleto o no se reconoce. Copie el enlace entero de su mensaje, o pida uno nuevo al remitente.',
  busy: 'Han llegado demasiadas solicitudes desde su red. Espere un minuto y vuelva a intentarlo.',
  unreadable: 'No se ha podido entender esta solicitud. Abra de nuevo el enlace de su mensaje.',
};

const fr: Phrases = {
  subject: 'Vos documents signés',
  greeting: 'Bonjour {name},',
  ready: 'Vos documents signés sont prêts.',
  attached: 'Ils sont joints à ce message.',
  expiry: 'Les liens sont valables jusqu’au {time}. Ils vous sont réservés, merci de ne pas les transférer.',
  reminderSubject: 'Rappel\u00a0: {subject}',
  reminder: 'Nous vous rappelons que vous avez des documents à télécharger.',
  renewalSubject: 'Nouveau lien\u00a0: {subject}',
  renewal: 'Un nouveau lien vers vos documents a été demandé. Le voici.',
  download: 'Télécharger',
  available: 'Vous pouvez télécharger vos documents ici jusqu’au {time}.',
  renewable: 'Ce lien a expiré. Vous pouvez en demander un nouveau, qui sera envoyé à la même adresse e-mail.',
  renew: 'M’envoyer un nouveau lien',
  renewed:
    'Un nouveau lien sera envoyé à la même adresse e-mail. Si vous ne le voyez pas, consultez vos courriers indésirables.',
  renewedBefore:
    'Un nouveau lien a déjà été demandé. Consultez votre boîte de réception et vos courriers indésirables, ou réessayez plus tard.',
  expired: 'Ce lien a expiré. Demandez-en un nouveau à l’expéditeur.',
  revoked: 'L’expéditeur a annulé ce lien. Si vous avez besoin des documents, demandez-lui un nouveau lien.',
  withdrawn: 'L’expéditeur a retiré ces documents. Contactez-le si vous avez des questions.',
  replaced:
    'Ces documents ont été remplacés par une version plus récente. Si vous ne l’avez pas reçue, contactez l’expéditeur.',
  deleted: 'Ces documents ont été supprimés. Contactez l’expéditeur si vous en avez encore besoin.',
  unavailable:
    'Vos documents sont inaccessibles pour le moment. Réessayez plus tard. Si cela persiste, prévenez l’expéditeur.',
  unknown:
    'Ce lien est incomplet ou inconnu. Copiez le lien entier depuis votre message, ou demandez-en un nouveau à l’expéditeur.',
  busy: 'Trop de demandes proviennent de votre réseau. Patientez une minute, puis réessayez.',
  unreadable: 'Cette demande n’a pas pu être comprise. Ouvrez à nouveau le lien de votre message.',
};

const de: Phrases = {
  subject: 'Ihre signierten Dokumente',
  greeting: 'Guten Tag {name},',
  ready: 'Ihre signierten Dokumente stehen bereit.',
  attached: 'Sie finden sie im Anhang dieser Nachricht.',
  expiry: 'Die Links gelten bis zum {time}. Sie sind nur für Sie bestimmt. Bitte leiten Sie sie nicht weiter.',
  reminderSubject: 'Erinnerung: {subject}',
  reminder: 'Wir möchten Sie daran erinnern, dass Dokumente zum Herunterladen bereitstehen.',
  renewalSubject: 'Neuer Link: {subject}',
  renewal: 'Für Ihre Dokumente wurde ein neuer Link angefordert. Hier ist er.',
  download: 'Herunterladen',
  available: 'Sie können Ihre Dokumente hier bis zum {time} herunterladen.',
  renewable: 'Dieser Link ist abgelaufen. Sie können einen neuen anfordern, der an dieselbe E-Mail-Adresse geht.',
  renew: 'Neuen Link senden',
  renewed: 'Ein neuer Link wird an dieselbe E-Mail-Adresse gesendet. Sehen Sie notfalls im Spam-Ordner nach.',
  renewedBefore:
    'Ein neuer Link wurde bereits angefordert. Sehen Sie im Posteingang und im Spam-Ordner nach, oder versuchen Sie es später erneut.',
  expired: 'Dieser Link ist abgelaufen. Bitten Sie den Absender um einen neuen.',
  revoked: 'Der Absender hat diesen Link gesperrt. Wenn Sie die Dokumente brauchen, bitten Sie ihn um einen neuen.',
  withdrawn: 'Der Absender hat diese Dokumente zurückgezogen. Wenden Sie sich bei Fragen an ihn.',
  replaced:
    'Diese Dokumente wurden durch eine neuere Fassung ersetzt. Wenn Sie diese nicht erhalten haben, wenden Sie sich an den Absender.',
  deleted: 'Diese Dokumente wurden gelöscht. Wenden Sie sich an den Absender, wenn Sie sie noch brauchen.',
  unavailable:
    'Ihre Dokumente sind gerade nicht erreichbar. Versuchen Sie es später erneut. Bleibt es dabei, informieren Sie den Absender.',
  unknown:
    'Dieser Link ist unvollständig oder unbekannt. Kopieren Sie den ganzen Link aus Ihrer Nachricht, oder bitten Sie den Absender um einen neuen.',
  busy: 'Aus Ihrem Netzwerk kamen zu viele Anfragen. Warten Sie eine Minute und versuchen Sie es erneut.',
  unreadable: 'Diese Anfrage war nicht verständlich. Öffnen Sie den Link in Ihrer Nachricht erneut.',
};

const ar: Phrases = {
  subject: 'مستنداتك الموقّعة',
  greeting: 'مرحبًا {name}،',
  ready: 'مستنداتك الموقّعة جاهزة.',
  attached: 'تجدها مرفقة بهذه الرسالة.',
  expiry: 'تعمل الروابط حتى {time}. وهي مخصصة لك وحدك، فيُرجى عدم إعادة توجيهها.',
  reminderSubject: 'تذكير: {subject}',
  reminder: 'نذكّرك بأن لديك مستندات بانتظار التنزيل.',
  renewalSubject: 'رابط جديد: {subject}',
  renewal: 'طُلب رابط جديد لمستنداتك، وتجده أدناه.',
  download: 'تنزيل',
  available: 'يمكنك تنزيل مستنداتك من هنا حتى {time}.',
  renewable: 'انتهت صلاحية هذا الرابط. يمكنك طلب رابط جديد يُرسَل إلى عنوان البريد الإلكتروني نفسه.',
  renew: 'أرسل لي رابطًا جديدًا',
  renewed: 'سيُرسَل رابط جديد إلى عنوان البريد الإلكتروني نفسه. إن لم تجده فتحقق من مجلد الرسائل غير المرغوب فيها.',
  renewedBefore: 'سبق طلب رابط جديد. تحقق من صندوق الوارد ومجلد الرسائل غير المرغوب فيها، أو حاول لاحقًا.',
  expired: 'انتهت صلاحية هذا الرابط. تواصل مع المرسل واطلب رابطًا جديدًا.',
  revoked: 'ألغى المرسل هذا الرابط. إن كنت بحاجة إلى المستندات فاطلب منه رابطًا جديدًا.',
  withdrawn: 'سحب المرسل هذه المستندات. تواصل معه إن كانت لديك أسئلة.',
  replaced: 'حلّت نسخة أحدث محل هذه المستندات. إن لم تصلك فتواصل مع المرسل.',
  deleted: 'حُذفت هذه المستندات. تواصل مع المرسل إن كنت لا تزال بحاجة إليها.',
  unavailable: 'يتعذر الوصول إلى مستنداتك حاليًا. حاول لاحقًا، وإن استمرت المشكلة فأبلغ المرسل.',
  unknown: 'هذا الرابط ناقص أو غير معروف. انسخ الرابط كاملًا من رسالتك، أو اطلب من المرسل رابطًا جديدًا.',
  busy: 'وردت طلبات كثيرة جدًا من شبكتك. انتظر دقيقة ثم حاول مرة أخرى.',
  unreadable: 'تعذر فهم هذا الطلب. افتح الرابط الموجود في رسالتك مرة أخرى.',
};

const zh: Phrases = {
  subject: '您的已签署文件',
  greeting: '{name}，您好：',
  ready: '您的已签署文件已准备好。',
  attached: '文件见本邮件附件。',
  expiry: '链接有效期至 {time}。链接仅供您本人使用，请勿转发。',
  reminderSubject: '提醒：{subject}',
  reminder: '温馨提醒：您有文件尚待下载。',
  renewalSubject: '新链接：{subject}',
  renewal: '我们收到了重新发送文件链接的请求，新链接如下。',
  download: '下载',
  available: '您可以在 {time} 之前在此下载文件。',
  renewable: '此链接已过期。您可以申请新链接，新链接将发送到同一邮箱。',
  renew: '给我发送新链接',
  renewed: '新链接将发送到同一邮箱。如未收到，请查看垃圾邮件文件夹。',
  renewedBefore: '已申请过新链接。请查看收件箱和垃圾邮件文件夹，或稍后再试。',
  expired: '此链接已过期。请联系发件人索取新链接。',
  revoked: '发件人已取消此链接。如需文件，请联系发件人索取新链接。',
  withdrawn: '发件人已撤回这些文件。如有疑问，请联系发件人。',
  replaced: '这些文件已被新版本取代。如未收到新版本，请联系发件人。',
  deleted: '这些文件已被删除。如仍需要，请联系发件人。',
  unavailable: '暂时无法访问您的文件，请稍后再试。如问题持续，请告知发件人。',
  unknown: '此链接不完整或无法识别。请从邮件中复制完整链接，或联系发件人索取新链接。',
  busy: '来自您所在网络的请求过多。请等待一分钟后再试。',
  unreadable: '无法识别此请求。请重新打开邮件中的链接。',
};

export const TRANSLATIONS = { es, fr, de, ar, zh };
